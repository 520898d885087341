"""The package works when installed outside the checkout, from a wheel and from a git URL."""

import shutil
import site
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from driving import CHECKOUT, Dashboard, Server, chromium
from packaging.requirements import Requirement

from kgexplain.ui.runtime.navigation import PAGES

PIP_OPTIONS = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir", "--quiet"]


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def files_in(folder):
    """Without `__pycache__`, where Python and numba keep compiled code."""
    found = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in found}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the working tree, so that building leaves nothing in the checkout."""
    copy = tmp_path_factory.mktemp("source")
    shutil.copytree(CHECKOUT / "kgexplain", copy / "kgexplain", ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "app.py":
        shutil.copy(CHECKOUT / name, copy)
    return copy


def requirement(origin, source, python, folder):
    if origin == "wheel":
        run(python, "-m", "pip", "wheel", *PIP_OPTIONS, "--wheel-dir", folder, source)
        return next(folder.glob("*.whl"))
    git = "git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"
    for arguments in ["init"], ["add", "kgexplain", "pyproject.toml", "README.md"], ["commit", "-m", "Test"]:
        run(*git, *arguments, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.fixture
def installed(request, source, tmp_path):
    """A new environment with kgexplain alone; the other packages are borrowed from this one."""
    environment = tmp_path / "environment"
    venv.create(environment)
    python, packages = (
        environment / "bin/python",
        Path(sysconfig.get_path("purelib", "venv", {"base": environment})),
    )
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    wanted = requirement(request.param, source, python, tmp_path / "wheels")
    run(
        python,
        "-m",
        "pip",
        "install",
        *PIP_OPTIONS,
        "--ignore-installed",
        "--no-compile",
        wanted,
        cwd=tmp_path,
    )
    found = run(python, "-c", "import kgexplain; print(kgexplain.__path__[0])", cwd=tmp_path)
    assert Path(found) == packages / "kgexplain"
    for kernel in (CHECKOUT / "kgexplain").rglob("*.nb[ic]"):  # saves compiling them again
        target = packages / kernel.relative_to(CHECKOUT)
        target.parent.mkdir(exist_ok=True)
        shutil.copy(kernel, target)
    return environment, packages / "kgexplain"


@pytest.mark.parametrize("installed", ["git"], indirect=True)
def test_a_git_url_installs_every_file(installed, source):
    environment, package = installed
    assert files_in(package) == files_in(source / "kgexplain")
    assert "No datasets yet" in run(environment / "bin/kgexplain", "list", cwd=environment)


@pytest.mark.parametrize("installed", ["wheel"], indirect=True)
def test_the_installed_command_serves_every_page_and_writes_only_to_its_workspace(
    installed, source, tmp_path
):
    (environment, package), home = installed, tmp_path / "home"
    assert files_in(package) == files_in(source / "kgexplain")
    assert (package / "py.typed").exists()
    before, elsewhere = files_in(environment), tmp_path / "elsewhere"
    elsewhere.mkdir()
    options = {"command": [environment / "bin/kgexplain"], "cwd": elsewhere, "env": {"HOME": str(elsewhere)}}
    with chromium() as browser, Server(home, **options) as server, Dashboard(browser, server) as dashboard:
        assert server.addresses <= {"127.0.0.1", "::1"}
        view = dashboard.open("explain", wait=False).until("ranks 1")
        assert "ranks 1 for Viewer" in view.text and view.graph_names
        for path in PAGES:
            view.go(path.title())
            assert view.page.locator("h1").count() == 1
            assert view.page.get_by_test_id("stAlertContentError").count() == 0
    assert len(list(home.glob("checkpoints/demo-*"))) == 3
    assert files_in(environment) == before
    assert files_in(elsewhere) == set()


def test_every_dependency_has_a_tested_version_within_its_range():
    lines = (CHECKOUT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, [*project["dependencies"], *project["optional-dependencies"]["ray"]]):
        assert pins[wanted.name] in wanted.specifier, wanted


def test_importing_the_library_does_not_import_streamlit():
    code = (
        "import sys, kgexplain, kgexplain.cli, kgexplain.viz.report\n"
        "[getattr(kgexplain, name) for name in kgexplain.__all__]\n"
        "print('streamlit' in sys.modules)"
    )
    assert run(sys.executable, "-c", code) == "False"


def test_listing_and_deleting_do_not_import_pytorch(demo_copy):
    code = (
        "import sys, kgexplain.cli\n"
        "for line in 'list', 'jobs', 'delete demo-mkr --yes', 'delete demo --yes':\n"
        "    kgexplain.cli.app(line.split(), standalone_mode=False)\n"
        "print('torch' in sys.modules)"
    )
    assert run(sys.executable, "-c", code).endswith("False")
