"""Our gunicorn worker class: HTTP/1.1 on an event loop."""
