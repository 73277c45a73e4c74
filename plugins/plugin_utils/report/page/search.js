// What is typed into the search box.
// A host goes by its name, and by the first part of it.
const hostsByName = gather(hosts.flatMap((host) => {
  const name = host.name.toLowerCase();
  return [...new Set([name, name.replace(/^([^.]*[a-z][^.]*)\..*/, "$1")])].map((form) => [form, host]);
}));
const allText = [...hosts, ...findings].map(({ text }) => text).join("\n");

// `1 x H100` is not found in `11 x H100`.
const termOf = (text) => new RegExp((/^\d/.test(text) ? "(?<!\\d)" : "") + text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));

// Whole names choose those hosts alone. The other words are a phrase if the page has it, or else each has to be there.
function readSearch(search) {
  const typed = search.toLowerCase().trim();
  const words = hostsByName.has(typed) ? [typed] : typed.split(/\s+/).filter(Boolean);
  const hostsIn = (word) => (hostsByName.get(word) ?? word.split(",").flatMap((name) => hostsByName.get(name) ?? []));
  const rest = words.filter((word) => hostsIn(word).length === 0), phrase = termOf(rest.join(" "));
  // `8 x H100` finds nothing on a page that has only `4 x H100` and a driver with an 8 in it.
  const isPhrase = rest.length > 1 && (phrase.test(allText) || /^(\d+ x|driver|cuda) \S*\d/.test(rest.join(" ")));
  return { named: new Set(words.flatMap(hostsIn)), terms: isPhrase ? [phrase] : rest.map(termOf) };
}
