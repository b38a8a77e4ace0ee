from fault_run import run_with_faults


def test_kills_lose_nothing_on_sqlite(tmp_path):
    audit = run_with_faults(tmp_path, str(tmp_path / "store.db"), kills=3)
    assert audit.clean, audit
    assert audit.spooled and audit.sink_reads


def test_kills_and_a_database_crash_lose_nothing_on_two_replicas(tmp_path, postgres, request):
    request.addfinalizer(postgres.start)
    audit = run_with_faults(tmp_path, postgres.new_database(), kills=2, cluster=postgres)
    assert audit.clean, audit
