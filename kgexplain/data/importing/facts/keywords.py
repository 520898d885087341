"""Facts from the words of names and descriptions, for a catalogue that has nothing better."""

from kgexplain.data.importing.stage import Stage
from kgexplain.data.sql import literal, scalar

_PER_ITEM = 8
_COMMONEST = 0.3  # a word that a larger share of the items has tells them apart too little
_FILLERS = """
    about after again all also and any are because been before being between both but can comes could does
    each even ever every few for from get gets has have her here him his how into its just like made make
    makes many may more most much must nor not now off one only other our out over own per same she should
    some such than that the their them then there these they this those through too under until upon use used
    very was well were what when where which while who whose why will with within without would yet you your
    aus das dem den der des die ein eine einem einen einer für ist mit und von zum zur aux avec dans est les
    par pour que qui sur une con del las los para por una uno com uma della een het met van voor
"""


def add_keywords(stage: Stage) -> int:
    """Give each item its most telling words among those that other items have too; returns their number."""
    fillers = ", ".join(map(literal, _FILLERS.split()))
    return scalar(
        stage.con,
        rf"""INSERT INTO item_facts
        WITH texts AS (
            SELECT item, value, 1 AS weight FROM prose
            UNION SELECT item, coalesce(name, item), 2 FROM in_items WHERE name <> item OR item LIKE '% %'
        ), words AS (
            SELECT item, word, sum(weight) AS uses FROM (
                SELECT item, weight, unnest(regexp_extract_all(
                    lower(regexp_replace(value, '<[^>]*>|https?://\S+|&#?\w+;', ' ', 'g')),
                    '\pL[\pL\pM]{{2,29}}'
                )) AS word FROM texts SEMI JOIN items ON id = item)
            WHERE word NOT IN ({fillers}) GROUP BY ALL
        ), shared AS (
            SELECT *, count(*) OVER (PARTITION BY word) AS sharers,
                (SELECT count(DISTINCT item) FROM words) AS n
            FROM words)
        SELECT item, 'keyword', word FROM shared
        WHERE sharers BETWEEN 2 AND greatest({_COMMONEST} * n, least(n / 2, 10), least(n - 1, 2))
        QUALIFY row_number() OVER (PARTITION BY item ORDER BY uses * ln(n / sharers) DESC, word)
            <= {_PER_ITEM}""",
    )
