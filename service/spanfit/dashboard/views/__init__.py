"""The routes of the dashboard, with a module for each part of a page."""
