// Filters each .finding by the #filters form: `text` searches its words, and any other field matches its data-NAME.
const form = document.getElementById("filters");
if (form) {
  const findings = [...document.querySelectorAll(".finding")];
  let texts;
  const filter = () => {
    const { text, ...choices } = Object.fromEntries(new FormData(form));
    const terms = text.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = Object.entries(choices).filter(([, value]) => value);
    if (terms.length) texts ??= findings.map((finding) => finding.textContent.toLowerCase());
    findings.forEach((finding, index) => {
      finding.hidden = !(
        chosen.every(([name, value]) => finding.dataset[name].split(" ").includes(value)) &&
        terms.every((term) => texts[index].includes(term))
      );
    });
    for (const group of document.querySelectorAll(".group")) {
      group.hidden = !group.querySelector(":scope > .finding:not([hidden])");
    }
    const shown = findings.filter((finding) => !finding.hidden).length;
    form.querySelector("output").value = `${shown} of ${findings.length} shown`;
  };
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;
  // After a reload, the browser restores the fields without an input event.
  addEventListener("pageshow", filter);
}
