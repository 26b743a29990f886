package reading

import (
	"regexp"
	"strings"
)

// noticeLength is the most text, in bytes, that a notice has.
const noticeLength = 500

var noticeWords = regexp.MustCompile(`(?im)` + strings.Join([]string{
	// A challenge or a refusal.
	`^(just a moment|one moment|please wait|attention required|access denied|forbidden|security check|captcha)\W*$`,
	`checking (if .{0,30} is secure|your browser)`,
	`(verify|verifying|confirm|prove) (that )?you(.re| are) (a human|human|not a (ro)?bot)`,
	`are you (a )?(robot|human)`,
	`(solve|complete) (the|this) (captcha|security check)`,
	`unusual traffic|too many requests|rate limit(ed| exceeded)|(you have|request has) been blocked`,
	// An outage.
	`^(error|maintenance)\W*$`,
	`(under|down for|closed for|undergoing) (scheduled )?maintenance`,
	`something went wrong|an error (has )?occurred|internal server error|bad gateway`,
	`(service|site|shop|store) (is )?(temporarily |currently )?unavailable`,
	`\A\s*\{\s*"errors?"\s*:\s*(true|"[^"]|[\[{]\s*["{])`,
}, "|"))

// IsNotice reports whether a page's whole text is a few words that turn a visitor away.
func IsNotice(text string) bool { return len(text) <= noticeLength && noticeWords.MatchString(text) }
