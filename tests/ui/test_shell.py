import pytest


def test_the_choice_follows_the_visitor_between_pages(dashboard):
    view = dashboard.open("explain")
    view.choose("Run", "demo-kgin")
    view.choose("User", "Viewer 012")
    view.go("Home")
    view.go("Explain")
    assert view.query.items() >= {"dataset": "demo", "run": "demo-kgin", "user": "Viewer 012"}.items()
    assert "for Viewer 012." in view.text


@pytest.mark.parametrize("key", ["dataset", "run", "user"])
def test_something_unknown_in_the_url_gets_a_message(dashboard, key):
    view = dashboard.open("explain", **{key: "nobody"})
    assert f"There is no {key} 'nobody'" in view.text
    assert "ranks" not in view.text


def test_the_command_serves_the_same_pages(start_dashboard, demo_copy):
    assert "ranks 1" in start_dashboard(read_only=True).open("explain").text
