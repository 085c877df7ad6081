"""Finds the whole template of the route that Starlette or FastAPI chose for a request.

The scope gives only its last part, and the values that the mounts above it matched.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any


def route_template(scope: Mapping[str, Any]) -> str | None:
    if "endpoint" not in scope or "router" not in scope:
        return None
    mounts, routes = "", scope["router"].routes
    if "app_root_path" in scope:
        matched = scope["root_path"].removeprefix(scope["app_root_path"])
        mounts, routes = _mounts(scope["router"].app, matched)
    route = scope.get("route")
    if route is not None and not hasattr(route, "routes"):
        included = scope.get("fastapi", {}).get("effective_route_context")
        is_included = getattr(included, "original_route", None) is route
        return f"{mounts}{(included if is_included else route).path}"
    if not routes:  # static files, or an app of another kind
        return f"{mounts}/{{path}}"
    # FastAPI names only routes of its own kind, which its /docs and /openapi.json are not.
    path = scope["path"].removeprefix(scope.get("root_path", ""))
    for route in _with_included(routes):
        if getattr(route, "endpoint", None) is scope["endpoint"] and route.path_regex.match(path):
            return f"{mounts}{route.path}"
    return None


@lru_cache(maxsize=1024)
def _mounts(router_method: Any, matched: str) -> tuple[str, list[Any]]:
    """Return the template of the mounts that *matched*, and the routes below them.

    A router cannot be a cache's key, but one of its methods can.
    """
    template, routes, rest = "", router_method.__self__.routes, f"{matched}/"
    while True:
        for mount in _with_included(routes):
            is_mount = hasattr(mount, "routes") and hasattr(mount, "path_regex")
            if is_mount and (match := mount.path_regex.match(rest)):
                template, routes, rest = template + mount.path, mount.routes, f"/{match['path']}"
                break
        else:  # middleware around a mounted app hides that app's own mounts
            return f"{template}/{{mount}}", []
        if rest == "/":
            return template, routes


def _with_included(routes: list[Any]) -> Iterator[Any]:
    """Yield *routes*, and the mounts and plain routes of the FastAPI routers among them."""
    for route in routes:
        yield route
        for context in getattr(route, "effective_route_contexts", tuple)():
            yield context.starlette_route
