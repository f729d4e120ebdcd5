"""The background jobs that keep failing."""

from litestar import get, post

from formside.accounts.permissions import Permission
from formside.i18n import _
from formside.jobs import queue
from formside.problems import NotFound
from formside.web.dependencies import CurrentUser, Db, JobWorkerDep, PathParam, Request
from formside.web.rendering import Html, redirect, render_page

MANAGE = Permission.AI_MANAGE
MAX_LISTED = 100


@get("/admin/jobs", needs=MANAGE)
async def jobs_page(request: Request, db: Db, job_worker: JobWorkerDep, user: CurrentUser) -> Html:
    jobs, total = await db.read(queue.list_failing, user.workspace, with_server_wide=user.is_operator, limit=MAX_LISTED)
    return await render_page(request, "admin/jobs.html", jobs=jobs, total=total, titles=job_worker.titles)


@post("/admin/jobs/{job_id:str}/retry", needs=MANAGE)
async def retry_job(request: Request, db: Db, job_worker: JobWorkerDep, user: CurrentUser, job_id: PathParam) -> Html:
    """Try a job now, and wait briefly, so that the page can show how it went."""
    if not (job := await db.write(queue.retry_now, job_id, user.workspace, with_server_wide=user.is_operator)):
        raise NotFound(_("This job has finished or was deleted. Reload the page."))
    await job_worker.wait_briefly(job.kind, job.key)
    return redirect(request, "/admin/jobs")


ROUTES = [jobs_page, retry_job]
