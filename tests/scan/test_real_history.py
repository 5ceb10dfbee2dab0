"""The history that each real host leaves of an unguarded loop, against a scripted model."""

import json

import pytest

from tests.hosts.test_real_chains import DONE, HOSTS
from tests.hosts.test_real_hosts import repeated, script_of

pytestmark = pytest.mark.real_host


@pytest.mark.parametrize("host", HOSTS)
def test_a_scan_finds_the_loop_and_report_takes_its_id(rig, host):
    loop = rig.wrapper(host, f'for i in 1 2 3 4 5; do {rig.host_program(host)} "$@"; done')
    rig.run(host, script_of(repeated(5, DONE)), program=loop, timeout=600)
    (chain,) = map(json.loads, rig.unspin("scan", "--json").stdout.splitlines())
    assert (chain["sessions"], chain["halt_session"], chain["rule"]) == (5, 4, "fruitless-chain")
    if chain["cost"] is None:
        assert "No price is known" in rig.unspin("scan").stdout
    else:
        assert chain["cost_after_halt"] == pytest.approx(chain["cost"] / 5, abs=1e-5)
    assert DONE["say"] in rig.unspin("report", chain["run"]).stdout
