"""A form's policy."""

from litestar import get, put

from formside.forms import access, policy_changes
from formside.forms.access import POLICY_PERMISSIONS
from formside.forms.policies import FormPolicy
from formside.web.dependencies import CurrentUser, Db, IfMatch, Injected, PathParam


@get("/api/forms/{key:str}/policy", needs=POLICY_PERMISSIONS)
async def read_policy(db: Db, user: CurrentUser, key: PathParam) -> FormPolicy:
    """Read a form's policy, as one of its editors, or with `people.manage` or `data.erase`."""
    _form, policy = await db.read(access.get_with_policy, user, key)
    return policy


@put("/api/forms/{key:str}/policy", needs=POLICY_PERMISSIONS)
async def put_policy(
    db: Db, user: CurrentUser, key: PathParam, payload: Injected[FormPolicy], if_match: IfMatch = None
) -> FormPolicy:
    """Replace a form's policy. Changing `readers` needs `people.manage`, and `keepDays` needs `data.erase`."""
    return await db.write(policy_changes.save, user, key, payload, if_match)


ROUTES = [read_policy, put_policy]
