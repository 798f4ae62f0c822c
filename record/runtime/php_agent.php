<?php
// Prepended to every request and script of a PHP service that profduel starts. While the file `window`
// is beside it, it appends each sample to `samples`, as a line of JSON with the innermost frame first.

declare(strict_types=1);

namespace Profduel;

// The kernel looks at a CPU timer only at its clock's ticks. With a period far below theirs, each tick
// that meets the request on a CPU gives a sample, however short the request is.
const PERIOD_SECONDS = 0.00005;
const SAMPLES_PER_WRITE = 25;

/**
 * @param array{file?: string, line?: int, class?: string, function?: string, closure_line?: int} $frame
 * @return array{string, string, int, int} its name, file, first line and running line
 */
function describe(array $frame): array
{
    $class = explode("\0", $frame['class'] ?? '')[0];
    $function = $frame['function'] ?? '';
    $place = fn (int $start): array => [$frame['file'] ?? '', $start, $frame['line'] ?? 0];
    if (isset($frame['closure_line'])) {
        return [$class ? "(anonymous in $class)" : '(anonymous)', ...$place($frame['closure_line'])];
    }
    if (!$function) {
        return ['(top level)', ...$place(1)];
    }
    try {
        $code = $class ? new \ReflectionMethod($frame['class'], $function) : new \ReflectionFunction($function);
        $start = (int) $code->getStartLine();
    } catch (\ReflectionException $unknown) {
        $start = 0;
    }
    return [$class ? "$class::$function" : $function, ...$place($start)];
}

function save(\ExcimerLog $log): void
{
    $lines = '';
    foreach ($log as $entry) {
        $frames = array_map(__NAMESPACE__ . '\describe', $entry->getTrace());
        $lines .= json_encode($frames, JSON_INVALID_UTF8_SUBSTITUTE) . "\n";
    }
    clearstatcache();
    if (file_exists(__DIR__ . '/window')) {
        file_put_contents(__DIR__ . '/samples', $lines, FILE_APPEND);
    }
}

function start(): void
{
    static $profiler;
    if (!extension_loaded('excimer')) {
        touch(__DIR__ . '/no-excimer');
        return;
    }
    $profiler = new \ExcimerProfiler();
    $profiler->setEventType(EXCIMER_CPU);
    $profiler->setPeriod(PERIOD_SECONDS);
    $profiler->setFlushCallback(__NAMESPACE__ . '\save', SAMPLES_PER_WRITE);
    $profiler->start();
}

// This file has replaced the service's own auto_prepend_file, which only its settings files still name.
function own_prepend_file(): string
{
    $note = __DIR__ . '/prepend-' . PHP_SAPI;
    if (!file_exists($note)) {
        $found = '';
        foreach ([php_ini_loaded_file(), ...explode(',', (string) php_ini_scanned_files())] as $path) {
            $path = trim((string) $path);
            if ($path && dirname($path) !== __DIR__) {
                $found = (@parse_ini_file($path) ?: [])['auto_prepend_file'] ?? $found;
            }
        }
        file_put_contents($note . getmypid(), $found);
        rename($note . getmypid(), $note);
    }
    return (string) file_get_contents($note);
}

// A script may be a server itself, and outlast many windows.
if (PHP_SAPI === 'cli' || file_exists(__DIR__ . '/window')) {
    start();
}
if (own_prepend_file()) {
    require own_prepend_file();
}
