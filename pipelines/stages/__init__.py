"""The jobs' plans, and their stages: ingest, rewrite and summarise."""
