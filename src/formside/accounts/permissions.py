"""The permissions, and the groups that every workspace starts with."""

from enum import StrEnum

from formside.i18n import N_


class Permission(StrEnum):
    CHAT_USE = "chat.use"
    CHAT_READ = "chat.read"
    FORMS_SUBMIT = "forms.submit"
    FORMS_DESIGN = "forms.design"
    SUBMISSIONS_READ = "submissions.read"
    AUDIT_READ = "audit.read"
    AI_MANAGE = "ai.manage"
    CONTENT_MANAGE = "content.manage"
    PEOPLE_MANAGE = "people.manage"
    EMBED_ISSUE = "embed.issue"
    DATA_ERASE = "data.erase"
    AUDIT_IDENTIFY = "audit.identify"


DESCRIPTIONS = {
    Permission.CHAT_USE: N_("Start chats and send messages"),
    Permission.CHAT_READ: N_("Read their own chats"),
    Permission.FORMS_SUBMIT: N_("Open and submit published forms"),
    Permission.FORMS_DESIGN: N_("Design and publish forms, and set globals"),
    Permission.SUBMISSIONS_READ: N_("Read and export submissions"),
    Permission.AUDIT_READ: N_(
        "Read the whole audit log, with reviewers’ comments and chats about one’s own submissions"
    ),
    Permission.AI_MANAGE: N_("Configure providers and settings"),
    Permission.CONTENT_MANAGE: N_("Manage cases and collections"),
    Permission.PEOPLE_MANAGE: N_("Manage people, groups and their tokens"),
    Permission.EMBED_ISSUE: N_("Issue tokens for other sites"),
    Permission.DATA_ERASE: N_("Erase a person’s data"),
    Permission.AUDIT_IDENTIFY: N_("Find a person’s conversations in the audit log"),
}

ADMIN = "admin"
MEMBER = frozenset({Permission.CHAT_USE, Permission.CHAT_READ, Permission.FORMS_SUBMIT})

ROLES: dict[str, tuple[str, frozenset[Permission]]] = {
    ADMIN: (N_("Administrators"), frozenset(Permission) - {Permission.AUDIT_IDENTIFY}),
    "designer": (N_("Designers"), MEMBER | {Permission.FORMS_DESIGN, Permission.SUBMISSIONS_READ}),
    "auditor": (N_("Auditors"), MEMBER | {Permission.AUDIT_READ}),
    "member": (N_("Members"), MEMBER),
}
