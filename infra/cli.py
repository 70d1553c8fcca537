"""The commands' arguments, and their run over several tenants at once."""

import argparse
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path

from infra import package, tenants
from infra.deployment import Deployment
from infra.errors import EXPECTED, InfraError, explain

Work = Callable[[Deployment], str]

_printing = threading.Lock()


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        return int(options.run(options))
    except EXPECTED as error:
        print(f"infra: {explain(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m infra", description="factkeep on AWS.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(
        name: str, run: Callable[[argparse.Namespace], int], about: str
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=about, description=about)
        added.set_defaults(run=run, jobs=4)
        if run is not _package:
            added.add_argument(
                "--tenants", type=Path, default=tenants.FOLDER, metavar="DIR", help="their files"
            )
        return added

    build = command("package", _package, "Build the zip and the template. Needs no AWS account.")
    build.add_argument("--out", type=Path, default=package.FOLDER, metavar="DIR")
    plan = command("plan", partial(_ship, Deployment.plan), "Show what deploy would change.")
    deploy = command("deploy", partial(_ship, Deployment.deploy), "Create or upgrade tenants.")
    command("list", _list, "List the tenants and their stacks.")
    status = command("status", _status, "Show tenants' details, alarms and health.")
    for several in (plan, deploy, status):
        several.add_argument("names", nargs="*", metavar="TENANT")
        several.add_argument("--all", action="store_true", help="every tenant that has a file")
        several.add_argument("--jobs", type=int, metavar="N", help="tenants at once (4)")
    for shipping in (plan, deploy):
        shipping.add_argument("--package", type=Path, metavar="DIR", help="use it; do not build")
    rotate = command("rotate-key", _rotate, "Replace the admin key that these commands printed.")
    rotate.add_argument("name", metavar="TENANT")
    rotate.add_argument(
        "--revoke-all", action="store_true", help="revoke every admin key of the organization"
    )
    destroy = command("destroy", _destroy, "Delete a tenant's stack, and keep its data.")
    destroy.add_argument("name", metavar="TENANT")
    destroy.add_argument("--delete-data", action="store_true", help="delete the table too")
    destroy.add_argument("--confirm", metavar="TENANT", help="the name, instead of being asked")
    return parser


def _package(options: argparse.Namespace) -> int:
    built = package.build(options.out)
    print(f"{built.zip}: {built.zip.stat().st_size / 2**20:.0f} MB, {built.key}")
    print(options.out / package.TEMPLATE)
    return 0


def _ship(work: Callable[[Deployment, package.Package], str], options: argparse.Namespace) -> int:
    # Files and credentials are checked first, so that a slip costs no build.
    run = _Run(options, _chosen(options))
    if run.deployments:
        if options.package is None:
            print("Building the package.", flush=True)
        built = package.Package.open(options.package) if options.package else package.build()
        run.each(lambda deployment: work(deployment, built))
    return run.report()


def _status(options: argparse.Namespace) -> int:
    run = _Run(options, _chosen(options))
    run.each(Deployment.status)
    return run.report()


def _list(options: argparse.Namespace) -> int:
    names = _all(options)
    run = _Run(options, names)
    places: dict[tuple[str, str], Deployment] = {}
    for deployment in run.deployments.values():
        places.setdefault(deployment.place, deployment)
    run.each(Deployment.summary)
    status = run.report()
    for (_, region), deployment in places.items():
        for name, state in sorted(deployment.neighbours().items()):
            if name not in names:
                print(f"{name}: {region}, {state}, and has no file, so --all leaves it out")
    return status


def _rotate(options: argparse.Namespace) -> int:
    run = _Run(options, [options.name])
    run.each(lambda deployment: deployment.rotate_key(options.revoke_all))
    return run.report()


def _destroy(options: argparse.Namespace) -> int:
    run = _Run(options, [options.name])
    typed = options.confirm
    if run.deployments and typed is None and sys.stdin.isatty():
        data = "and all its facts" if options.delete_data else "but keeps its facts"
        typed = input(f"This removes {options.name}'s service {data}. Type the tenant's name: ")
    if run.deployments and typed != options.name:
        raise InfraError(f"Nothing is destroyed until the name is typed: --confirm {options.name}")
    run.each(lambda deployment: deployment.destroy(options.delete_data))
    return run.report()


def _all(options: argparse.Namespace) -> list[str]:
    if names := tenants.names_in(options.tenants):
        return names
    raise InfraError(f"{options.tenants} has no tenants. Copy infra/tenant.example.toml there.")


def _chosen(options: argparse.Namespace) -> list[str]:
    if options.all == bool(options.names):
        raise InfraError("Name the tenants, or give --all, but not both.")
    return _all(options) if options.all else list(dict.fromkeys(options.names))


class _Run:
    """One tenant's failure stops no other, and each has its line at the end."""

    def __init__(self, options: argparse.Namespace, names: list[str]) -> None:
        self._jobs = max(1, options.jobs)
        self._outcomes = dict.fromkeys(names, "")
        self._failed: set[str] = set()
        self.deployments: dict[str, Deployment] = {}

        def connect(name: str) -> str:
            tenant = tenants.load(options.tenants, name)
            self.deployments[name] = Deployment(tenant, partial(_say, name))
            return ""

        self._over(names, connect)

    def each(self, work: Work) -> None:
        self._over(sorted(self.deployments), lambda name: work(self.deployments[name]))

    def report(self) -> int:
        for name, outcome in self._outcomes.items():
            print(f"{name}: {outcome}".replace("\n", "\n    "))
        return 1 if self._failed else 0

    def _over(self, names: list[str], work: Callable[[str], str]) -> None:
        pool = ThreadPoolExecutor(self._jobs)
        try:
            running = {pool.submit(work, name): name for name in names}
            for done in as_completed(running):
                name = running[done]
                if (error := done.exception()) is None:
                    self._outcomes[name] = done.result()
                    continue
                if not isinstance(error, EXPECTED):
                    traceback.print_exception(error)
                self._failed.add(name)
                self._outcomes[name] = f"FAILED. {explain(error)}"
        except KeyboardInterrupt:
            print("Starting no more tenants. Those under way will finish.", file=sys.stderr)
            raise
        finally:
            pool.shutdown(cancel_futures=True)


def _say(name: str, line: str) -> None:
    with _printing:
        print(f"[{name}] {line}", flush=True)
