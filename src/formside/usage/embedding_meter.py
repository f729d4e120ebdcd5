"""Counts a provider's embeddings in the usage and the budget of the whole workspace."""

from formside.db import Database
from formside.usage import budgets, token_usage


class EmbeddingMeter:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def has_budget(self, workspace: str) -> bool:
        try:
            await self._db.read(budgets.check, workspace, None)
        except budgets.OverBudget:
            return False
        return True

    async def record(self, workspace: str, model: str, tokens: int) -> None:
        await self._db.write(token_usage.add_records, [token_usage.make_embedding_record(workspace, model, tokens)])
