"""What the server tells its operator: a log and metrics. Neither holds what people write, or who they are."""
