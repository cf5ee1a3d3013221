"""Makes the example files. Run it from the repository's root; README.md here gives the credits."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

HERE = Path(__file__).parent
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def out_of_fold(model, features, truth):
    return cross_val_predict(model, features, truth, cv=FOLDS, method="predict_proba").round(6)


def breast_cancer():
    """Three models on the ten mean measurements of each tumour."""
    data = load_breast_cancer()
    features, malignant = data.data[:, :10], data.target == 0
    models = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
        "forest": RandomForestClassifier(200, min_samples_leaf=3, random_state=0),
        "bayes": GaussianNB(),
    }
    fold = np.zeros(len(malignant), int)
    for number, (_, test) in enumerate(FOLDS.split(features, malignant), 1):
        fold[test] = number
    scores = {name: out_of_fold(model, features, malignant)[:, 1] for name, model in models.items()}
    truth = data.target_names[data.target]
    pl.DataFrame({"diagnosis": truth, **scores, "fold": fold}).write_csv(HERE / "breast_cancer.csv")


def wine():
    """Three cultivars, from alcohol, malic acid and ash alone."""
    data = load_wine()
    names = np.array(["first", "second", "third"])
    model = make_pipeline(StandardScaler(), LogisticRegression())
    columns = out_of_fold(model, data.data[:, :3], data.target).T
    scores = {f"p_{name}": column for name, column in zip(names, columns, strict=True)}
    pl.DataFrame({"cultivar": names[data.target], **scores}).write_csv(HERE / "wine.csv")


def study():
    """A simulated diagnostic study, in a workbook as untidy as real ones are."""
    random = np.random.default_rng(1)
    ill = random.random(240) < 0.35
    severity = random.normal(size=240)
    marker = np.exp(0.7 * severity + 0.7 * random.normal(size=240) + 1.7 * ill).round(2)
    crp = np.exp(2.5 + 0.5 * severity + 0.8 * random.normal(size=240) + 0.9 * ill).round(1)
    with xlsxwriter.Workbook(HERE / "study.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Simulated data. No real patient is in this file.")
        sheet = book.add_worksheet("Patients")
        sheet.write(0, 0, "Sepsis marker study (simulated)")
        sheet.write_row(2, 0, ["Patient", "Site", "Diagnosis ", "Marker", "CRP"])
        for at in range(240):
            label = "Sepsis" if ill[at] else "No sepsis"
            label = "Indeterminate" if at % 60 == 7 else label.lower() if at % 25 == 3 else label
            value = "NA" if at % 80 == 11 else str(marker[at]) if at % 9 == 0 else marker[at]
            row = [f"P{at + 1:03}", "North" if at < 130 else "South", label, value, crp[at]]
            sheet.write_row(at + 3 + (at >= 130), 0, row)


def validation():
    """Other patients from the same population as the study's."""
    random = np.random.default_rng(7)
    ill = random.random(300) < 0.35
    marker = np.exp(0.7 * random.normal(size=(2, 300)).sum(0) + 1.7 * ill).round(2)
    columns = {"Diagnosis": np.where(ill, "Sepsis", "No sepsis"), "Marker": marker}
    pl.DataFrame(columns).write_csv(HERE / "validation.csv")


def fraud():
    """Simulated payments, 1.5% of them fraudulent, scored by three models."""
    random = np.random.default_rng(2)
    size = 20_000
    truth = random.random(size) < 0.015
    shared = random.normal(size=size)
    columns = {"fraud": truth.astype(int), "amount": np.exp(random.normal(3.6 + truth)).round(2)}
    for name, gap in {"rules": 1.7, "current": 2.3, "candidate": 2.7}.items():
        signal = 0.85 * shared + np.sqrt(1 - 0.85**2) * random.normal(size=size) + gap * truth
        logit = gap * signal - gap**2 / 2 + np.log(0.015 / 0.985)
        columns[name] = (1 / (1 + np.exp(-logit))).round(5)
    pl.DataFrame(columns).write_parquet(HERE / "fraud.parquet")


def payments():
    """Eight simulated weeks. The live model fails on a new app, and its successor in Brazil."""
    random = np.random.default_rng(5)
    size = 8000
    truth, shared = random.random(size) < 0.12, random.normal(size=size)
    minutes = np.sort(random.integers(8 * 7 * 24 * 60, size=size))
    country = random.choice(["BR", "DE", "FR", "JP", "US"], size, p=[0.1, 0.2, 0.15, 0.15, 0.4])
    app = (minutes >= 6 * 7 * 24 * 60) & (random.random(size) < 0.5)
    columns = {
        "time": np.datetime64("2026-03-02", "ms") + minutes.astype("m8[m]"),
        "country": country,
        "channel": np.where(app, "app", random.choice(["shop", "web"], size)),
        "amount": np.exp(random.normal(3.6, 1, size)).round(),
        "fraud": truth.astype(int),
    }
    gaps = {"live": np.where(app, 0.4, 1.9), "retrained": np.where(country == "BR", 0.7, 2.3)}
    for name, gap in gaps.items():
        signal = 0.8 * shared + 0.6 * random.normal(size=size) + gap * truth
        columns[name] = (1 / (1 + np.exp(4 - 2 * signal))).round(3)
    pl.DataFrame(columns).write_parquet(HERE / "payments.parquet")


def search():
    """Simulated judgements for 40 queries, and two runs of 20 documents each."""
    random = np.random.default_rng(3)
    lines = {"qrels.txt": [], "bm25.run": [], "dense.run": []}
    for query in range(1, 41):
        docs = random.choice(9000, 40, replace=False)
        grades = random.choice(4, 40, p=[0.8, 0.1, 0.06, 0.04])
        judged = (grades > 0) | (random.random(40) < 0.6)
        lines["qrels.txt"] += [
            f"q{query} 0 d{docs[at]} {grades[at]}" for at in np.flatnonzero(judged)
        ]
        shared = random.normal(size=40)
        for name, skill in {"bm25": 0.55, "dense": 0.8}.items():
            scores = 10 + skill * grades + 0.7 * shared + 0.7 * random.normal(size=40)
            for rank, at in enumerate(np.argsort(-scores)[:20], 1):
                lines[f"{name}.run"].append(
                    f"q{query} Q0 d{docs[at]} {rank} {scores[at]:.4f} {name}"
                )
    for name, content in lines.items():
        (HERE / name).write_text("\n".join(content) + "\n")


def prompts():
    """Simulated logs of a language model that sorts 300 tickets, under two prompts."""
    random = np.random.default_rng(4)
    topics = np.array(["billing", "delivery", "returns"])
    truth, ease = random.integers(0, 3, 300), random.normal(size=300)
    for name, (skill, refusals) in {"terse": (0.9, 0.02), "careful": (1.5, 0.22)}.items():
        right = skill + 0.8 * ease + 0.6 * random.normal(size=300) > 0
        said = topics[np.where(right, truth, (truth + random.integers(1, 3, 300)) % 3)]
        style, lines = random.random(300), []
        for at in random.permutation(300).tolist():
            answer = f"{said[at].title()}." if style[at] > 0.7 else said[at]
            answer = "unsure" if style[at] < refusals else answer
            marks = {"exact_match": int(answer == topics[truth[at]])}
            record = {
                "doc_id": at,
                "target": topics[truth[at]],
                "resps": [answer],
                "metrics": marks,
            }
            lines.append(json.dumps(record))
        (HERE / f"{name}.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    for make in (breast_cancer, wine, study, validation, fraud, payments, search, prompts):
        make()
