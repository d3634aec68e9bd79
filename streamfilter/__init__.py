"""A message filter on Redis Streams that learns as you label."""
