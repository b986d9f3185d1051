"""How the dashboard's files are served."""

import re


def test_a_browser_keeps_the_files_of_this_release_but_not_the_page(server):
    page = server.http.get("/ui")
    script = re.search(r'src="(ui/v-\w+/main.js)"', page.text)[1]
    assert page.headers["cache-control"] == "no-cache"
    assert "immutable" in server.http.get(script).headers["cache-control"]


def test_a_file_asked_for_by_another_releases_page_is_served_but_not_kept(server):
    response = server.http.get("/ui/v-other/main.js")
    assert (response.status_code, response.headers["cache-control"]) == (200, "no-cache")


def test_only_the_dashboards_files_are_served(server):
    assert server.http.get("/ui/v-other/pages.py").status_code == 404
