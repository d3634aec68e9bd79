"""What one tenant sends affects that tenant alone."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfilter import Classifier, InputError, SettingsError
from streamfilter.cli.commands.demo import SAMPLE
from tests.support.site import HAM, SPAM

ROWS = [line.split("\t") for line in SAMPLE.read_text().splitlines()[1::3]]
TEXTS = [text for _, text in ROWS[::6]] + [HAM, SPAM, SPAM + " today"]

steps = st.tuples(
    st.sampled_from(["a", "b", ""]),
    st.sampled_from(["learn"] * 5 + ["report", "forget", "undo", "rule", "confidence"]),
    st.sampled_from(TEXTS),
    st.sampled_from(["ham", "spam"]),
    st.sampled_from([None, "m1", "m2"]),
    st.sampled_from("xyz"),
    st.sampled_from([1, 5, 1e9]),
)


def played(steps):
    model = Classifier(tenant_field="shop", numeric="size", categorical="route", max_examples=25)
    model.learn_many([text for _, text in ROWS], [label for label, _ in ROWS])
    for tenant, action, text, label, id, source, size in steps:
        fields = {"shop": tenant, "source": source, "id": id, "size": size, "route": source}
        if action in ("learn", "report"):
            getattr(model, action)(text, label, **fields)
        elif action == "forget":
            model.forget(text, id=id, shop=tenant)
        elif action == "undo":
            model.undo(source=source, tenant=tenant)
        elif action == "rule":
            model.add_rule(label, phrase=text.split()[0], tenant=tenant)
        elif tenant:
            model.set_min_confidence(0.5, tenant=tenant)
    return model


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(steps, min_size=5, max_size=30))
def test_whatever_one_tenant_sends_the_others_verdicts_are_the_same(steps):
    questions = [
        {"text": t, "shop": s, "size": 2, "route": "x"} for t in TEXTS for s in ("b", "c", "")
    ]
    with_a, without = (
        [verdict._replace(model=0) for verdict in played(some).classify_many(questions)]
        for some in (steps, [step for step in steps if step[0] != "a"])
    )
    assert with_a == without


@pytest.fixture
def shops(site):
    site.run("configure", "--tenant-field", "shop")
    return site.train()


def test_feedback_by_entry_corrects_its_messages_tenant_alone(shops):
    before = shops.ask(text=SPAM, shop="b")
    entry = shops.ask(text=SPAM, shop="a", id="m")["entry"]
    assert "another tenant" in shops.teach(label="ham", entry=entry, shop="b")["reason"]
    shops.teach(label="ham", entry=entry, id="m", text=SPAM)
    verdict = shops.ask(text=SPAM, shop="a")
    assert (verdict["label"], verdict["like"], verdict["tenant"]) == ("ham", "m", "a")
    assert shops.ask(text=SPAM, shop="b")["probability"] == before["probability"]
    assert "tenant" not in shops.ask(text=SPAM, shop="")


def test_ids_undo_and_forgetting_stay_within_a_tenant(shops):
    for shop in "abc":
        shops.teach(id="m", label="ham", text="my bike", shop=shop, source="ann")
    assert shops.json("forget", "--source", "ann")["undone"] == 0
    shops.run("forget", "--source", "ann", "--tenant", "a")
    shops.run("forget", "my bike", "--tenant", "b")
    shops.work()
    assert [e["tenant"] for e in shops.lines("examples", "--source", "ann")] == ["c"]
    assert shops.json("status", "--tenant", "c")["examples"] == {"ham": 1, "spam": 0}
    assert [each["source"] for each in shops.lines("sources", "--tenant", "c")] == ["ann"]
    shops.run("check")


def test_the_limit_holds_for_each_tenant(site):
    site.run("configure", "--tenant-field", "shop", "--max-examples", 2)
    site.teach(id="old", label="spam", text="win cash", shop="a")
    rows = "".join(f"spam,{text.replace(',', '')},b\n" for text in TEXTS)
    site.run("train", site.file("rows.csv", "label,text,shop\n" + rows))
    assert [each["tenant"] for each in site.lines("examples")] == ["a", "b", "b"]


def test_one_tenants_export_replaces_only_that_tenant(shops):
    shops.run(
        "train", shops.file("a.csv", "label,text\nham,my bike\nspam,my car\n"), "--tenant", "a"
    )
    shops.run("rules", "add", "spam", "--phrase", "bike", "--tenant", "b")
    assert shops.json("export", backup := shops.folder / "a", "--tenant", "a")["examples"] == 2
    for shop in "ab":
        shops.teach(label="spam", text="later", shop=shop)
    assert "tenant 'a' has 3" in shops.run("import", backup, status=1).stderr
    assert shops.json("import", backup, "--replace")["dropped"] == 1
    assert (shops.json("check")["examples"], len(shops.client.rules())) == (133, 1)


def test_erasing_a_tenant_leaves_nothing_and_it_can_start_afresh(shops):
    shops.teach(label="ham", entry=shops.ask(text="our little secret", shop="acme")["entry"])
    shops.teach(action="forget", id="gone", shop="acme")
    shops.client.add_rule("spam", phrase="little secret", tenant="acme")
    shops.teach(label="ham", text="hello", shop="b")
    assert shops.json("forget", "--where", "shop=acme")["forgotten"] == 1
    assert shops.holders_of("little secret") == shops.holders_of("acme") == []
    rows = shops.file("a.csv", "label,text\nham,our little secret\n")
    assert shops.json("train", rows, "--tenant", "acme")["learned"] == 1
    assert shops.json("check")["examples"] == 132
    assert "tenants have" in shops.run("configure", "--tenant-field", "", status=2).stderr


def test_erasing_a_tenant_takes_its_feedback_by_entry(shops):
    old, new, other = (shops.ask(text="our little secret", shop=s)["entry"] for s in "aab")
    shops.teach(label="spam", entry=old, text="a private note")
    shops.redis.xdel(shops.key("messages"), old)
    shops.teach(label="spam", entry=new, action="report", source="a private address")
    shops.teach(label="nonsense", entry=new, text="a private letter")
    shops.teach(label="spam", entry=other, source="somebody else")
    assert shops.json("forget", "--where", "shop=a")["dead_letters"] == 1
    assert shops.holders_of("a private") == []
    assert [each["source"] for each in shops.entries("feedback")] == ["somebody else"]


def test_a_tenant_under_the_wrong_name_teaches_nobody(shops):
    assert "'shop'" in shops.teach(label="ham", text=SPAM, tenant="a")["reason"]
    rows = shops.file("a.csv", "label,text,tenant\nham,my bike,a\nspam,my car,b\n")
    assert "'shop'" in shops.run("train", rows, status=1).stderr
    assert "'shop'" in shops.run("evaluate", rows, "--tenant-field", "shop", status=1).stderr
    rows = shops.file("b.csv", "label,text,shop\nham,my bike,a\n")
    assert "another tenant" in shops.run("train", rows, "--tenant", "", status=1).stderr
    assert shops.json("check")["examples"] == 130
    with pytest.raises(InputError, match="'shop'"):
        Classifier(tenant_field="shop").learn({"text": SPAM, "tenant": "a"}, "ham")
    with pytest.raises(SettingsError, match="means the tenant"):
        Classifier(tenant_field="shop", keep="tenant")


def test_a_mistyped_tenant_does_not_replace_a_backup(shops):
    shops.teach(label="ham", text="my bike", shop="acme")
    shops.run("export", backup := shops.folder / "backup", "--tenant", "acme")
    before = backup.read_bytes()
    assert "no tenant" in shops.run("export", backup, "--tenant", "acne", status=1).stderr
    assert backup.read_bytes() == before


def test_tenants_ids_stay_apart_in_a_filter_that_has_no_tenants(shops):
    for shop in "ab":
        shops.teach(label="ham", text=f"my bike {shop}", id="m", shop=shop)
    shops.run("export", backup := shops.folder / "backup")
    assert shops.json("train", backup, "--name", "plain")["learned"] == 132


def test_an_erased_tenants_rules_stay_erased_and_no_others_go(shops):
    for shop in "ab":
        shops.client.add_rule("spam", phrase="bike", tenant=shop)
    shops.run("export", backup := shops.folder / "backup")
    shops.run("forget", "--where", "shop=b", "--tenant", "a")
    shops.run("forget", "--where", "tenant=a")
    shops.run("import", backup, "--replace")
    assert [rule.tenant for rule in shops.client.rules()] == ["b"]


@pytest.mark.parametrize("tenant", [42, 42.0, b"42"])
def test_a_tenant_may_be_a_number(tenant):
    model = Classifier(tenant_field="shop")
    model.learn_many([HAM], ["ham"], source="ann", tenant=tenant)
    model.add_rule("spam", phrase="lunch", tenant=tenant)
    assert model.classify(HAM, shop="42").label == "spam"
    assert model.undo(source="ann", tenant=tenant).forgotten == 1
    model.erase("tenant", tenant)
    assert model.rules() == []
