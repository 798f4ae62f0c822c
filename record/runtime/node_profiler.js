// Profiles one thread of a Node process, for node_agent.js. Every type of profile leaves as the
// same list of frames and stacks, which node_profile.c reads. Lines and columns count from 0.

/**
 * @typedef {{name: string, path: string, start: number[], running?: number[]}} Frame
 * @typedef {{frames: Frame[], values: number[]}} Stack Its root comes first.
 * @typedef {{stop: () => void, stacks: () => Stack[], callersOf: (frame: Frame) => Stack[]}} Tracker
 */

/**
 * @param {NodeJS.Require} require
 * @param {{type: string, intervalMicroseconds: number}} settings
 * @param {Tracker | null} tracker follows promises, where that is wanted
 */
// eslint-disable-next-line no-unused-vars -- node_sampler.c appends the call
function startProfiler(require, settings, tracker) {
  'use strict';
  const fs = require('fs');
  const { isMainThread } = require('worker_threads');
  const { fileURLToPath } = require('url');
  const { findSourceMap } = require('module');
  const { Session } = require('inspector');

  // `check` asks for finer samples to find leaks. Below 4 KiB they would slow V8 several times over.
  const BYTES_PER_SAMPLE = Math.max(Number(process.env.PROFDUEL_ALLOC_PERIOD) || 32768, 4096);
  const { type } = settings;
  const session = new Session();

  /**
   * A session of the same thread answers before post() returns.
   * @param {string} method
   * @param {object} [parameters]
   * @returns {any}
   */
  function call(method, parameters) {
    let answer = {};
    session.post(method, parameters, (_error, result) => (answer = result || {}));
    return answer;
  }

  /** @param {string} url */
  const pathOf = (url) => (url.startsWith('file:///') ? fileURLToPath(url) : url);

  /**
   * @param {import('inspector').Runtime.CallFrame} callFrame
   * @returns {Frame}
   */
  function frameOf({ functionName, url, lineNumber, columnNumber }) {
    return { name: functionName, path: pathOf(url), start: [lineNumber, columnNumber] };
  }

  /**
   * Shares samples among items at random, by weight. Counts stay whole that way, and keep their noise.
   * @template T
   * @param {number} count
   * @param {T[]} items
   * @param {(item: T) => number} weightOf
   * @returns {[T | undefined, number][]} without an item if there are none
   */
  function share(count, items, weightOf) {
    const total = items.reduce((sum, item) => sum + weightOf(item), 0);
    /** @type {Map<T | undefined, number>} */
    const counts = new Map();
    for (let i = 0; i < count; i++) {
      let left = Math.random() * total;
      const drawn = items.find((item) => (left -= weightOf(item)) < 0);
      counts.set(drawn, (counts.get(drawn) || 0) + 1);
    }
    return [...counts];
  }

  /**
   * A resumed async function runs from the task queue, and belongs under those that await it.
   * @param {Frame[]} frames
   * @param {number} count
   * @returns {Stack[]}
   */
  function withAsyncCallers(frames, count) {
    const first = frames.findIndex(
      ({ name, path }) => path !== 'node:internal/process/task_queues' && name !== 'runMicrotasks',
    );
    if (first < 0) return [{ frames, values: [count] }];
    const seen = tracker ? tracker.callersOf(frames[first]) : [];
    return share(count, seen, ({ values }) => values[1]).map(([callers, part]) => ({
      frames: [...(callers ? callers.frames : []), ...frames.slice(first)],
      values: [part],
    }));
  }

  /**
   * Counts samples: V8's time deltas would charge a function for the time that it waited for a core.
   * @param {import('inspector').Profiler.Profile} profile
   * @returns {Stack[]}
   */
  function cpuStacks({ nodes, samples = [] }) {
    const parents = new Map(nodes.flatMap((node) => (node.children || []).map((id) => [id, node])));
    const frameOfNode = new Map(nodes.map((node) => [node.id, frameOf(node.callFrame)]));
    const isIdle = (/** @type {number} */ id) =>
      ['(idle)', 'profduelWait'].includes(frameOfNode.get(id)?.name ?? '(idle)');
    /** @type {Map<number, number>} */
    const counts = new Map();
    for (const id of withoutBlockedTime(samples.filter((id) => !isIdle(id))))
      counts.set(id, (counts.get(id) || 0) + 1);

    return nodes.flatMap(({ id, positionTicks = [] }) => {
      const count = counts.get(id);
      if (!count || !parents.has(id)) return [];
      const frames = [];
      for (let at = id, parent; (parent = parents.get(at)); at = parent.id)
        frames.push(/** @type {Frame} */ (frameOfNode.get(at)));
      const [leaf, ...callers] = frames;
      callers.reverse();
      return share(count, positionTicks, ({ ticks }) => ticks).flatMap(([tick, part]) => {
        const line = tick ? tick.line - 1 : 0;
        const running = line > leaf.start[0] ? { ...leaf, running: [line, 0] } : leaf;
        return withAsyncCallers([...callers, running], part);
      });
    });
  }

  /**
   * @param {{head: any, samples: {nodeId: number}[]}} profile
   * @returns {Stack[]} with bytes, and the number of samples behind them
   */
  function memoryStacks({ head, samples }) {
    const counts = new Map();
    for (const { nodeId } of samples) counts.set(nodeId, (counts.get(nodeId) || 0) + 1);
    const queue = [{ node: head, frames: /** @type {Frame[]} */ ([]) }];
    for (const { node, frames } of queue)
      for (const child of node.children)
        queue.push({ node: child, frames: [...frames, frameOf(child.callFrame)] });
    return queue
      .filter(({ node }) => node.selfSize > 0)
      .map(({ node, frames }) => ({ frames, values: [node.selfSize, counts.get(node.id) || 1] }));
  }

  // The time that this thread has run or waited for a core. NaN where the kernel does not tell.
  function unblockedMicroseconds() {
    const path = '/proc/thread-self/schedstat';
    const [running, ready] = fs.existsSync(path) ? fs.readFileSync(path, 'utf8').split(' ') : [];
    return (Number(running) + Number(ready)) / 1000;
  }
  const unblockedAtStart = unblockedMicroseconds();

  /**
   * V8 also samples a worker that is blocked, as those of a pool are between tasks.
   * @param {number[]} samples
   */
  function withoutBlockedTime(samples) {
    const expected = (unblockedMicroseconds() - unblockedAtStart) / settings.intervalMicroseconds;
    if (isMainThread || !(expected < samples.length)) return samples;
    return samples.filter(() => Math.random() * samples.length < expected);
  }

  // Reading the heap profile collects garbage first.
  function takeStacks() {
    if (type === 'waiting') return tracker ? tracker.stacks() : [];
    const { profile } = call(type === 'cpu' ? 'Profiler.stop' : 'HeapProfiler.getSamplingProfile');
    if (!profile) return [];
    return type === 'cpu' ? cpuStacks(profile) : memoryStacks(profile);
  }

  /**
   * Numbers the frames, and adds the maps of scripts that a loader compiled in memory.
   * @param {Stack[]} stacks
   */
  function serialize(stacks) {
    /** @type {Frame[]} */
    const frames = [];
    /** @type {Map<Frame | string, number>} */
    const numbers = new Map();
    /** @param {Frame} frame of which V8 has a copy for each way to it */
    function numberOf(frame) {
      if (!numbers.has(frame)) {
        const key = JSON.stringify(frame);
        if (!numbers.has(key)) numbers.set(key, frames.push(frame) - 1);
        numbers.set(frame, Number(numbers.get(key)));
      }
      return numbers.get(frame);
    }
    const rows = stacks.map((stack) => ({ ...stack, frames: stack.frames.map(numberOf) }));
    /** @type {Record<string, object | undefined>} */
    const maps = {};
    for (const path of new Set(frames.map((frame) => frame.path)))
      if (path.startsWith('/') && !/\.[cm]?js$/.test(path))
        maps[path] = findSourceMap(path)?.payload;
    return JSON.stringify({ frames, stacks: rows, maps });
  }

  session.connect();
  if (type === 'cpu') {
    call('Profiler.enable');
    call('Profiler.setSamplingInterval', { interval: settings.intervalMicroseconds });
    call('Profiler.start');
  } else if (type !== 'waiting') {
    call('HeapProfiler.startSampling', {
      samplingInterval: BYTES_PER_SAMPLE,
      includeObjectsCollectedByMajorGC: type === 'alloc',
      includeObjectsCollectedByMinorGC: type === 'alloc',
    });
  }

  return {
    take: () => serialize(takeStacks()),
    stop() {
      if (tracker) tracker.stop();
      session.disconnect();
    },
  };
}
