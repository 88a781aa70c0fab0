"""Webhook subscriptions and their outbox."""
