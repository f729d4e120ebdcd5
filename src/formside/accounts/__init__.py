"""Who is asking, and what they may do. Permissions are granted to groups, and every row belongs to a workspace."""
