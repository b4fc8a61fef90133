import pytest

import ptoc

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM TASK",
        "WITH x AS (SELECT 1) UPDATE TASK SET endNs = 0",
        "UPDATE sqlite_master SET sql = ''",
        "CREATE TEMP TABLE mine (a)",
        "DROP VIEW compute_view",
        "ATTACH '{folder}/other.db' AS other",
        "VACUUM INTO '{folder}/copy.db'",
        "PRAGMA user_version = 3",
        "PRAGMA query_only = OFF",
        "PRAGMA journal_mode = WAL",
        "BEGIN",
        "SELECT load_extension('{folder}/none')",
    ],
)
def test_only_reading_is_allowed(training, tmp_path, statement):
    before = training.files[0].read_bytes()
    with pytest.raises(ptoc.InputError, match="read-only"):
        training.sql(statement.format(folder=tmp_path))
    assert (training.files[0].read_bytes(), list(tmp_path.iterdir())) == (before, [])
    assert training.diagnose().records()


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("SELECT COUNT(*) FROM compute_view;", 10),
        ("SELECT SUM(duration_ns) FROM comm_view WHERE group_name = 'world'", 380_000),
        ("SELECT MAX(pytorch_api_name) FROM dispatch_view", "aten::mm"),
        ("WITH compute_view AS (SELECT 7) SELECT * FROM compute_view", 7),
        ("SELECT name FROM pragma_table_info('STEP_TIME')", "id"),
        ("PRAGMA table_info(TASK)", 0),
        ("SELECT 'drop table; attach'", "drop table; attach"),
    ],
)
def test_queries(training, query, first):
    assert training.sql(query).table().rows[0][0] == first


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT 1; SELECT 2", "one statement"),
        ("SELEKT", "syntax error"),
        ("  -- nothing", "no query"),
        ("SELECT colour FROM TASK", "no such column: colour"),
        ("SELECT zeroblob(1000000000)", "too big"),
        ("SELECT '\0'", "null character"),
    ],
)
def test_bad_queries(training, query, message):
    with pytest.raises(ptoc.InputError, match=message):
        training.sql(query)


def test_an_endless_query_stops(training):
    with pytest.raises(ptoc.InputError, match=r"limit of 0\.05 s"):
        training.sql(ENDLESS.format("COUNT(*)"), timeout=0.05)


def test_twenty_rows_unless_told(training):
    answer = training.sql(ENDLESS.format("i"))
    assert len(answer.records()) == 20
    assert "--limit" in answer.notes[0]
    assert len(training.sql(ENDLESS.format("i"), limit=33).records()) == 33


def test_repeated_column_names_are_kept_apart(training):
    assert training.sql("SELECT 1 AS a, 2 AS a").records() == [{"a": 1, "a:1": 2}]
