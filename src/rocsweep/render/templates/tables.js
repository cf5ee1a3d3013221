// Lets long tables be sorted by any column, and searched.
for (const holder of document.querySelectorAll(".long")) {
  const body = holder.querySelector("tbody");
  const rows = [...body.rows];
  const headings = [...holder.querySelectorAll("thead th")];
  const collator = new Intl.Collator(undefined, { numeric: true });

  const sortBy = (column) => {
    const sign = headings[column].ariaSort === "ascending" ? -1 : 1;
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[column].ariaSort = sign > 0 ? "ascending" : "descending";
    const numbers = rows.some((row) => row.cells[column].dataset.number);
    const compare = (a, b) => {
      if (!numbers) return sign * collator.compare(a.textContent, b.textContent);
      // Cells with no number come last, either way.
      const [x, y] = [a.dataset.number, b.dataset.number];
      return x && y ? sign * (x - y) : !x - !y;
    };
    body.append(...rows.toSorted((a, b) => compare(a.cells[column], b.cells[column])));
  };

  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.ariaLabel = `Sort by ${button.textContent || "name"}`;
    button.addEventListener("click", () => sortBy(column));
    heading.append(button);
  });

  const search = holder.querySelector("input");
  search.hidden = false;
  search.addEventListener("input", () => {
    const wanted = search.value.trim().toLowerCase();
    for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  });
}

// Paper has nothing to click, so all that is folded away is opened for it.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  folded.forEach((each) => (each.open = true));
});
addEventListener("afterprint", () => folded.forEach((each) => (each.open = false)));
