// Package simulation runs the whole daemon through generated stories, on a fake clock,
// with real SQLite files and the real fetcher on connections in memory. It holds only tests.
//
// A seed gives a story: a web, some work, bad luck and a user's orders. A run plays it and
// notes each call as the web saw it. The model then judges those calls and the public
// views by the manual's rules. Its files, model_*, import nothing of the daemon's.
package simulation
