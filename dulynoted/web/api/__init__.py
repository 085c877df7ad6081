"""The JSON interface: a module of endpoints for each feature."""

from dulynoted.web.api import events, metrics
from dulynoted.web.endpoints import Endpoints
from dulynoted.web.openapi import add_document

ENDPOINTS = Endpoints([*events.api, *metrics.api])
add_document(ENDPOINTS)
