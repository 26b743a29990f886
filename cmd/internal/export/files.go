package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"crawld/store"
	"crawld/store/report"
)

// indexName is the file that says which URL each of the others came from. It gets
// this name last, so a folder without it is unfinished.
const (
	indexName       = "_index.csv"
	unfinishedIndex = indexName + ".part"
)

// folder writes files below root, and never over one another.
type folder struct {
	root *os.Root
	mode fs.FileMode
	// The directory of the last file, as asked for and as made.
	lastAsked []string
	lastPath  string
	last      *os.Root
}

func (e *Export) writeFolder(ctx context.Context, dir string) error {
	mode := store.Mode(e.Database)
	root, err := openEmptyFolder(dir, enterable(mode))
	if err != nil {
		return err
	}
	defer root.Close()
	indexFile, err := root.OpenFile(unfinishedIndex, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer indexFile.Close()
	index, err := newCSVWriter(indexFile, []string{"path", "url", "job_id", "seq", "content_type", "fetched_at"}, false)
	if err != nil {
		return err
	}
	out := folder{root: root, mode: mode}
	defer out.leave()
	eachFile := e.eachAsStored
	if e.Format == Markdown {
		eachFile = e.eachAsMarkdown
	}
	err = eachFile(ctx, func(r *report.ExportRow, name fileName, content []byte) error {
		written, err := out.write(name, r.JobID, content)
		if err != nil {
			return fmt.Errorf("job %d: %w", r.JobID, err)
		}
		e.Written++
		return index.write([]cell{textCell(written), textCell(r.URL), numberCell(r.JobID), numberCell(r.Seq),
			textCell(r.ContentType), textCell(r.FetchedAt)})
	})
	if err := cmp.Or(err, index.flush(), indexFile.Close()); err != nil {
		return fmt.Errorf("%s is unfinished: %w", dir, err)
	}
	return root.Rename(unfinishedIndex, indexName)
}

// fileVisitor takes a result, and the file to write for it.
type fileVisitor func(r *report.ExportRow, name fileName, content []byte) error

func (e *Export) eachAsStored(ctx context.Context, visit fileVisitor) error {
	return e.each(ctx, report.ExportBody, func(r *report.ExportRow) error {
		if !e.hasBody(r) {
			return nil
		}
		// A page's relative links start from where it was in the end found.
		return visit(r, nameFor(cmp.Or(r.FinalURL, r.URL), r.ContentType), r.Content)
	})
}

// hasBody reports whether a result is done and has its content, and counts it as left out if not.
func (e *Export) hasBody(r *report.ExportRow) bool {
	switch {
	case r.State != string(store.Done):
		e.notDone++
	case r.Content == nil:
		e.withoutBody++
	default:
		return true
	}
	return false
}

// enterable is the mode of a folder for files of this mode: whoever may read them may enter it.
func enterable(mode fs.FileMode) fs.FileMode { return mode | mode&0o444>>2 }

func openEmptyFolder(dir string, mode fs.FileMode) (*os.Root, error) {
	if err := os.MkdirAll(dir, mode); err != nil {
		return nil, err
	}
	listing, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer listing.Close()
	if _, err := listing.Readdirnames(1); !errors.Is(err, io.EOF) {
		return nil, cmp.Or(err, fmt.Errorf("%s is not empty, and an export overwrites nothing: give --out a new folder", dir))
	}
	return os.OpenRoot(dir)
}

// write stores body under name, or with the job's id added if that is taken, and
// returns the path.
func (f *folder) write(name fileName, jobID int64, body []byte) (string, error) {
	if err := f.enter(name.dirs); err != nil {
		return "", err
	}
	for stem := name.stem; ; stem += fmt.Sprintf("~%d", jobID) {
		file, err := f.last.OpenFile(stem+name.extension, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		_, err = file.Write(body)
		if err := cmp.Or(err, file.Close()); err != nil {
			return "", errors.Join(err, f.last.Remove(stem+name.extension))
		}
		return path.Join(f.lastPath, stem+name.extension), nil
	}
}

// enter makes and opens a directory. Where a file has its name, it adds a tilde.
func (f *folder) enter(dirs []string) (err error) {
	if f.last != nil && slices.Equal(dirs, f.lastAsked) {
		return nil
	}
	f.leave()
	f.lastAsked, f.lastPath = dirs, path.Join(dirs...)
	if f.last, err = f.root.OpenRoot(f.lastPath); err == nil {
		return nil
	}
	f.lastPath = ""
	for _, dir := range dirs {
		for f.lastPath = path.Join(f.lastPath, dir); ; f.lastPath += "~" {
			info, err := f.root.Lstat(f.lastPath)
			if errors.Is(err, fs.ErrNotExist) {
				err = f.root.Mkdir(f.lastPath, enterable(f.mode))
			} else if err == nil && !info.IsDir() {
				continue
			}
			if err != nil {
				return err
			}
			break
		}
	}
	f.last, err = f.root.OpenRoot(f.lastPath)
	return err
}

func (f *folder) leave() {
	if f.last != nil {
		f.last.Close()
		f.last = nil
	}
}
