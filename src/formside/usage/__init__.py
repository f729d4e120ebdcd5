"""How many tokens the chats use, and the budgets that limit them."""
