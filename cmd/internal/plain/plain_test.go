package plain

import "testing"

func TestOnlyVisibleTextIsKept(t *testing.T) {
	for _, c := range []struct{ name, in, line, text string }{
		{"ordinary", "café 日本 <b>", "café 日本 <b>", "café 日本 <b>"},
		{"line breaks", "a\r\nb", "a��b", "a�\nb"},
		{"escapes", "\x1b[2J\u009b0m\a\t\x7f", "�[2J�0m���", "�[2J�0m���"},
		{"direction marks", "a\u202eb\u2066", "a�b�", "a�b�"},
		{"not UTF-8", "a\x9bb", "a�b", "a�b"},
	} {
		if line, text := Line(c.in), Text(c.in); line != c.line || text != c.text {
			t.Errorf("%s: got %q and %q, want %q and %q", c.name, line, text, c.line, c.text)
		}
	}
}
