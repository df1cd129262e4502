"""The web app: its access control, its API, its pages, and the replay of archives."""
