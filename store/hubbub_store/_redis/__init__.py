"""The store on Redis and Redis Cluster."""
