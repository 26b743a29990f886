package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const docsFolder = "../../docs"

var (
	codeBlock = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	link      = regexp.MustCompile(`\]\(([^)]*)\)`)
	// What GitHub drops from a heading to make its anchor.
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// codeBlocks returns the blocks in one language of a page of the docs.
func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	for _, match := range codeBlock.FindAllStringSubmatch(readPage(t, filepath.Join(docsFolder, page)), -1) {
		if match[1] == language {
			blocks = append(blocks, match[2])
		}
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s blocks", page, language)
	}
	return blocks
}

func shellRecipes(t *testing.T, page string) []string { return codeBlocks(t, page, "sh") }

// inProse returns the first group of each match outside a page's code blocks.
func inProse(t *testing.T, path string, pattern *regexp.Regexp) (found []string) {
	t.Helper()
	for _, match := range pattern.FindAllStringSubmatch(codeBlock.ReplaceAllString(readPage(t, path), ""), -1) {
		found = append(found, match[1])
	}
	return found
}

func hasAnchor(t *testing.T, path, anchor string) bool {
	return slices.ContainsFunc(inProse(t, path, heading), func(title string) bool {
		return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-") == anchor
	})
}

func TestTheManualsLinksResolve(t *testing.T) {
	readme := filepath.Join(docsFolder, "../README.md")
	pages, err := filepath.Glob(filepath.Join(docsFolder, "*.md"))
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	listed := inProse(t, readme, link)
	for _, page := range pages {
		if !slices.Contains(listed, "docs/"+filepath.Base(page)) {
			t.Errorf("the README does not link to %s", page)
		}
	}
	for _, page := range append(pages, readme) {
		for _, target := range inProse(t, page, link) {
			if strings.HasPrefix(target, "https://") {
				continue
			}
			file, anchor, _ := strings.Cut(target, "#")
			path := page
			if file != "" {
				path = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(path); err != nil || anchor != "" && !hasAnchor(t, path, anchor) {
				t.Errorf("%s links to %s, which is not there", page, target)
			}
		}
	}
}
