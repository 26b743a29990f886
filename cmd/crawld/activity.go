package main

type activityCmd struct{}
