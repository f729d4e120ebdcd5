"""Cases and processes."""

from litestar import delete, get, put

from formside.accounts.permissions import Permission
from formside.cases import processes, store
from formside.cases.processes import Process
from formside.cases.store import Case
from formside.db import Page
from formside.lifecycle import configuring
from formside.web.access import MEMBERSHIP
from formside.web.routing import Db, Given, IfMatch, InPath, InQuery, Me

MANAGE = Permission.CONTENT_MANAGE


@get("/api/cases", needs=MEMBERSHIP)
async def list_cases(db: Db, user: Me, q: InQuery = None, cursor: InQuery = None) -> Page[Case]:
    """Those that list a group of yours among their readers, or all with `content.manage`."""
    return await db.read(store.page, user, cursor, q)


@get("/api/cases/{key:str}", needs=MEMBERSHIP)
async def read_case(db: Db, user: Me, key: InPath) -> Case:
    """For its readers, and with `content.manage`."""
    return await db.read(store.get, user, key)


@put("/api/cases/{key:str}", needs=MANAGE)
async def put_case(db: Db, user: Me, key: InPath, payload: Given[Case], if_match: IfMatch = None) -> Case:
    return await db.write(store.save, user, key, payload, if_match)


@delete("/api/cases/{key:str}", needs=MANAGE)
async def delete_case(db: Db, user: Me, key: InPath) -> None:
    await db.write(configuring.remove_case, user, key)


@get("/api/processes", needs=MANAGE)
async def list_processes(db: Db, user: Me, cursor: InQuery = None) -> Page[Process]:
    return await db.read(processes.page, user.workspace, cursor)


@get("/api/processes/{key:str}", needs=MANAGE)
async def read_process(db: Db, user: Me, key: InPath) -> Process:
    return await db.read(processes.get, user.workspace, key)


@put("/api/processes/{key:str}", needs=MANAGE)
async def put_process(db: Db, user: Me, key: InPath, payload: Given[Process], if_match: IfMatch = None) -> Process:
    return await db.write(processes.save, user, key, payload, if_match)


@delete("/api/processes/{key:str}", needs=MANAGE)
async def delete_process(db: Db, user: Me, key: InPath) -> None:
    await db.write(processes.remove, user, key)


ROUTES = [list_cases, read_case, put_case, delete_case, list_processes, read_process, put_process, delete_process]
