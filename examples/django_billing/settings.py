"""Connects as the PG* environment variables say."""

import os

INSTALLED_APPS = ["billing"]
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": os.environ.get("PGDATABASE", "billing"),
    }
}
