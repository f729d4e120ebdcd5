"""The option lists that a workspace's forms share."""

from litestar import delete, get, put

from formside.accounts.permissions import Permission
from formside.db import ResultPage
from formside.forms import option_lists
from formside.forms.option_lists import OptionList
from formside.web.dependencies import CurrentUser, Db, IfMatch, Injected, PathParam, QueryParam
from formside.workflows import option_list_changes

DESIGN = Permission.FORMS_DESIGN


@get("/api/option-lists", needs=DESIGN)
async def list_option_lists(db: Db, user: CurrentUser, cursor: QueryParam = None) -> ResultPage[OptionList]:
    return await db.read(option_lists.list_page, user.workspace, cursor)


@get("/api/option-lists/{key:str}", needs=DESIGN)
async def read_option_list(db: Db, user: CurrentUser, key: PathParam) -> OptionList:
    return await db.read(option_lists.get, user.workspace, key)


@put("/api/option-lists/{key:str}", needs=DESIGN)
async def put_option_list(
    db: Db, user: CurrentUser, key: PathParam, payload: Injected[OptionList], if_match: IfMatch = None
) -> OptionList:
    """Adds or replaces a list. The published forms that use it offer its new options at once."""
    return await db.write(option_list_changes.save, user, key, payload, if_match)


@delete("/api/option-lists/{key:str}", needs=DESIGN)
async def delete_option_list(db: Db, user: CurrentUser, key: PathParam) -> None:
    await db.write(option_list_changes.remove, user, key)


ROUTES = [list_option_lists, read_option_list, put_option_list, delete_option_list]
