"""Cases and processes."""

from litestar import delete, get, put

from formside.accounts.permissions import Permission
from formside.cases import processes, reading, store
from formside.cases.processes import Process
from formside.cases.store import Case
from formside.db import ResultPage
from formside.web.auth import MEMBERSHIP
from formside.web.dependencies import CurrentUser, Db, IfMatch, Injected, PathParam, QueryParam
from formside.workflows import admin_actions

MANAGE = Permission.CONTENT_MANAGE


@get("/api/cases", needs=MEMBERSHIP)
async def list_cases(db: Db, user: CurrentUser, q: QueryParam = None, cursor: QueryParam = None) -> ResultPage[Case]:
    """List the cases that you may read."""
    page = await db.read(store.list_page, user, cursor, q)
    await reading.record(db, user, page.items)
    return page


@get("/api/cases/{key:str}", needs=MEMBERSHIP)
async def read_case(db: Db, user: CurrentUser, key: PathParam) -> Case:
    """Read a case. You must be among its readers, or have `content.manage`. A submission's case keeps its readers."""
    case = await db.read(store.get, user, key)
    await reading.record(db, user, [case])
    return case


@put("/api/cases/{key:str}", needs=MANAGE)
async def put_case(
    db: Db, user: CurrentUser, key: PathParam, payload: Injected[Case], if_match: IfMatch = None
) -> Case:
    return await db.write(store.save, user, key, payload, if_match)


@delete("/api/cases/{key:str}", needs=MANAGE)
async def delete_case(db: Db, user: CurrentUser, key: PathParam) -> None:
    await db.write(admin_actions.remove_case, user, key)


@get("/api/processes", needs=MANAGE)
async def list_processes(db: Db, user: CurrentUser, cursor: QueryParam = None) -> ResultPage[Process]:
    return await db.read(processes.list_page, user.workspace, cursor)


@get("/api/processes/{key:str}", needs=MANAGE)
async def read_process(db: Db, user: CurrentUser, key: PathParam) -> Process:
    return await db.read(processes.get, user.workspace, key)


@put("/api/processes/{key:str}", needs=MANAGE)
async def put_process(
    db: Db, user: CurrentUser, key: PathParam, payload: Injected[Process], if_match: IfMatch = None
) -> Process:
    return await db.write(processes.save, user, key, payload, if_match)


@delete("/api/processes/{key:str}", needs=MANAGE)
async def delete_process(db: Db, user: CurrentUser, key: PathParam) -> None:
    await db.write(processes.remove, user, key)


ROUTES = [list_cases, read_case, put_case, delete_case, list_processes, read_process, put_process, delete_process]
