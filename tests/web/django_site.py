"""A Django site with the dashboard in it, which runs in a process of its own.

Django's settings are global, so no other test may share them. It prints a free port and serves.
"""

import sys
from wsgiref.simple_server import make_server

from django import conf
from django.core.wsgi import get_wsgi_application
from django.urls import include, path

from dulynoted import DulyNoted
from dulynoted.web import django_urls

if __name__ == "__main__":
    conf.settings.configure(
        ROOT_URLCONF="__main__",
        ALLOWED_HOSTS=["127.0.0.1"],
        SECRET_KEY="for tests",
        MIDDLEWARE=[
            "django.middleware.common.CommonMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
        ],
    )
    urls = django_urls(DulyNoted(*sys.argv[1:]), authorize=lambda r: r.COOKIES.get("role") == "ops")
    urlpatterns = [path("ops/metrics/", include(urls))]
    site = make_server("127.0.0.1", 0, get_wsgi_application())
    print(site.server_port, flush=True)
    site.serve_forever()
