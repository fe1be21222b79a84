"""The team's pages, and their JSON API."""
