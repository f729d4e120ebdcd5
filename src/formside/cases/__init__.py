"""Cases, and the processes that they go through. Other systems keep them up to date; chats read them."""
