"use strict";

const { groups, chains, runners } = JSON.parse(document.getElementById("data").textContent);
const PAGE_SIZE = 50;
const BLOCKING = ["newly failing", "not run"];

// Strings become text nodes, so nothing in a name can be markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const duration = (seconds) => `${seconds.toFixed(seconds < 1 ? 2 : seconds < 10 ? 1 : 0)} s`;
const chainOf = (index) => element("ol", "chain", ...chains[index].map((step) => element("li", "", step)));
const verdictTag = (verdict, text) => element("span", BLOCKING.includes(verdict) ? "tag bad" : "tag", text);

// Its content is made when it is first opened.
function disclosure(className, heading, content) {
  const details = element("details", className, element("summary", "", ...heading));
  details.addEventListener("toggle", () => details.append(...content()), { once: true });
  return details;
}

function paged(items, show) {
  const list = element("div", "list");
  const more = element("button", "");
  let shown = 0;
  const addPage = () => {
    const page = items.slice(shown, (shown += PAGE_SIZE)).map(show);
    more.before(...page);
    more.textContent = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
    if (shown >= items.length) more.remove();
    return page[0];
  };
  list.append(more);
  more.addEventListener("click", () => addPage().querySelector("summary").focus());
  addPage();
  return list;
}

function showTest([name, seconds, verdict, reasons]) {
  const time = element("span", "quiet", seconds === null ? "new" : duration(seconds));
  const heading = [element("code", "", name), " ", verdict ? verdictTag(verdict, verdict) : "", " ", time];
  return disclosure("test", heading, () => reasons.map(chainOf));
}

function showGroup(group) {
  const blocking = BLOCKING.map((verdict) => [verdict, group.tests.filter((test) => test[2] === verdict).length]);
  const tags = blocking.filter(([, number]) => number).map(([verdict, number]) => verdictTag(verdict, `${number} ${verdict}`));
  const size = [group.whole && "whole file", group.tests.length && count(group.tests.length, "test")].filter(Boolean);
  const heading = [element("code", "", group.path), " ", ...tags, " ", element("span", "quiet", size.join(", "))];
  return disclosure("card", heading, () => [...group.chains.map(chainOf), paged(group.tests, showTest)]);
}

const search = document.getElementById("search");

function showGroups() {
  const words = search.value.trim().toLowerCase();
  const has = (text) => text !== null && text.toLowerCase().includes(words);
  const narrowed = (group) => {
    if (has(group.path)) return [group];
    const tests = group.tests.filter(([name, , verdict]) => has(name) || has(verdict));
    return tests.length ? [{ ...group, whole: false, tests }] : [];
  };
  const found = groups.flatMap(narrowed);
  const tests = found.reduce((sum, group) => sum + group.tests.length, 0);
  document.getElementById("found").textContent = `${count(tests, "test")} in ${count(found.length, "file")}`;
  document.getElementById("groups").replaceChildren(paged(found, showGroup));
  if (found.length === 1) document.querySelector("#groups details").open = true;
}

function toggleRunners(button) {
  const row = button.closest(".row, p");
  const wasOpen = button.getAttribute("aria-expanded") === "true";
  button.setAttribute("aria-expanded", String(!wasOpen));
  if (wasOpen) return row.nextElementSibling.remove();

  const first = runners[button.dataset.runners];
  const items = first.map(([name, path]) => element("li", "", element("code", "", name), " ", element("span", "quiet", path)));
  const rest = button.dataset.count - first.length;
  const list = element("ul", "runners", ...items, rest ? element("li", "quiet", `and ${count(rest, "more test")}`) : "");
  list.tabIndex = 0;
  row.after(list);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-runners]")) toggleRunners(target);
  if (target.matches(".tile.selected")) {
    search.value = groups.some((group) => group.path.startsWith(target.dataset.path)) ? target.dataset.path : "";
    showGroups();
    search.focus();
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
});

search.addEventListener("input", showGroups);
showGroups();
