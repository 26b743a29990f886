//go:build race

package scheduler

// raceDetector makes SQLite some twenty times slower, so large cases shrink under it.
const raceDetector = true
