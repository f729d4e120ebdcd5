from formside.accounts import tokens

PASSWORD = "correct horse"


def browser(server):
    client = server.anonymous()
    client.headers["Origin"] = server.url
    return client


def with_password(server, role="member", workspace="default"):
    user = server.client(role, workspace=workspace).user
    with server.db.writing() as connection:
        link = f"/invitation/{tokens.issue(connection, 'invitation', user.id)}"
    client = browser(server)
    assert client.post(link, data={"password": PASSWORD}).status_code == 303
    assert client.get(link).status_code == 404
    client.user = user
    return client


def sign_in(server, user, password=PASSWORD, **more):
    return browser(server).post(
        "/sign-in", data={"workspace": user.workspace, "username": user.name.upper(), "password": password, **more}
    )
