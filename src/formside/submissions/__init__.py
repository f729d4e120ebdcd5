"""What people submitted: storing it, where each value came from, and exports."""
