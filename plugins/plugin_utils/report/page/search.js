// Parse the text in the search box.

// A search finds a host by its full name, or by the part of the name before the first dot.
const hostsByName = gather(hosts.flatMap((host) => {
  const name = host.name.toLowerCase();
  return [...new Set([name, name.replace(/^([^.]*[a-z][^.]*)\..*/, "$1")])].map((form) => [form, host]);
}));
const allText = [...hosts, ...findings].map(({ text }) => text).join("\n");

// Build the pattern for a search term. A number must match from its first digit, so `1 x H100` does not match `11 x
// H100`.
const termOf = (text) => new RegExp((/^\d/.test(text) ? "(?<!\\d)" : "") + text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));

// A word that is a complete host name selects that host. The other words are searched as one phrase if the report
// contains that phrase. Otherwise each word must match separately.
function readSearch(search) {
  const typed = search.toLowerCase().trim();
  const words = hostsByName.has(typed) ? [typed] : typed.split(/\s+/).filter(Boolean);
  const hostsIn = (word) => (hostsByName.get(word) ?? word.split(",").flatMap((name) => hostsByName.get(name) ?? []));
  const rest = words.filter((word) => hostsIn(word).length === 0), phrase = termOf(rest.join(" "));
  // A GPU count or a version is always searched as a phrase. Otherwise `8 x H100` would match a host with `4 x H100`
  // and an 8 in its driver version.
  const isPhrase = rest.length > 1 && (phrase.test(allText) || /^(\d+ x|driver|cuda) \S*\d/.test(rest.join(" ")));
  return { named: new Set(words.flatMap(hostsIn)), terms: isPhrase ? [phrase] : rest.map(termOf) };
}
