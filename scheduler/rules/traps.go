package rules

import (
	"strings"

	"crawld/fetcher/page"
	"crawld/fetcher/weburl"
)

// A site that serves one page for any path below some folder turns that page's relative
// links into ever longer URLs. Such a page gives itself away by linking, inside its
// folder, to the end of its own path once more. /docs/ may well have a /docs/docs/, so
// it takes a second repeat as well.

// catchAllFolder returns the page's folder if every link to a folder below it is a trap, or "".
func catchAllFolder(at weburl.URL, links []page.Link) string {
	path, _ := at.Target()
	path = folderOf(path)
	if path == "/" {
		return ""
	}
	address, _, _ := strings.Cut(at.Text, "?")
	folder := folderOf(address)
	var ownEnd string
	repeats := map[string]bool{}
	for _, link := range links {
		added := foldersBelow(folder, link.URL)
		if added == "" || !strings.Contains(path, "/"+added) || isDatePart(path, added) {
			continue
		}
		repeats[added] = true
		if strings.HasSuffix(path, "/"+added) {
			ownEnd = added
		}
	}
	if ownEnd != "" && (len(repeats) > 1 || strings.Contains(strings.TrimSuffix(path, ownEnd), "/"+ownEnd)) {
		return folder
	}
	return ""
}

func folderOf(path string) string { return path[:strings.LastIndexByte(path, '/')+1] }

// foldersBelow returns the folders that u adds to folder, as "a/b/", or "".
func foldersBelow(folder string, u weburl.URL) string {
	rest, inside := strings.CutPrefix(u.Text, folder)
	if !inside {
		return ""
	}
	rest, _, _ = strings.Cut(rest, "?")
	return folderOf(rest)
}

// isDatePart is whether folders such as 01/ may repeat by chance, as the parts of a date and time do.
func isDatePart(path, added string) bool {
	const mostParts = 4
	const numbers = "0123456789/"
	ending := path[len(strings.TrimRight(path, numbers)):]
	return strings.Trim(added, numbers) == "" && strings.Count(ending, "/") <= mostParts+1
}

// outgrows is whether a link repeats, yet more often, what its page's URL repeats already.
// A long path that an ordinary page links to has not grown, however it looks.
func outgrows(at, link weburl.URL) bool {
	const mostSegments, mostParams = 5, 3
	path, query := link.Target()
	// A page that links to itself with its own URL as a parameter escapes that once more each time.
	nests := strings.Contains(query, "%25252525") || strings.Count(query, "?") > mostSegments
	atPath, atQuery := at.Target()
	return nests && len(query) > len(atQuery) && strings.ContainsAny(atQuery, "%?") ||
		repeatsMore(atPath, path, "/", mostSegments) || repeatsMore(atQuery, query, "&", mostParams)
}

// repeatsMore is whether a part stands in after more than most times, and in before less often but more than once.
func repeatsMore(before, after, separator string, most int) bool {
	if strings.Count(after, separator) < most {
		return false
	}
	had := countParts(before, separator)
	for part, count := range countParts(after, separator) {
		if count > most && count > had[part] && had[part] > 1 {
			return true
		}
	}
	return false
}

func countParts(text, separator string) map[string]int {
	counts := map[string]int{}
	for part := range strings.SplitSeq(text, separator) {
		counts[part]++
	}
	return counts
}
