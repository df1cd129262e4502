"""What a server does for a workspace, apart from speaking HTTP."""
