// Has a running Node process evaluate a file, through the inspector that it opened on PORT.
// Usage: node node_attach.js PORT FILE now|later
'use strict';
const { randomBytes } = require('crypto');
const fs = require('fs');
const http = require('http');

const [port, file, when] = process.argv.slice(2);
const address = { host: '127.0.0.1', port, agent: false };

/**
 * One masked WebSocket text frame with a 16-bit length. A mask of zeros changes nothing.
 * @param {string} text
 */
function frame(text) {
  const payload = Buffer.from(text);
  const header = Buffer.from([0x81, 0x80 | 126, 0, 0, 0, 0, 0, 0]);
  header.writeUInt16BE(payload.length, 2);
  return Buffer.concat([header, payload]);
}

/** @param {string} id of the inspector's session */
function evaluate(id) {
  const headers = {
    Connection: 'Upgrade',
    Upgrade: 'websocket',
    'Sec-WebSocket-Key': randomBytes(16).toString('base64'),
    'Sec-WebSocket-Version': 13,
  };
  // The port closes first, so that the next worker of a cluster finds it free.
  const expression = `void ((require) => {
    const attempt = (task) => {
      try {
        task();
      } catch (error) {
        console.error('profduel:', error);
      }
    };
    setImmediate(attempt, () => {
      const flags = [...process.execArgv, process.env.NODE_OPTIONS].join(' ');
      if (!/--inspect(-brk|-wait)?(=| |$)/.test(flags)) require('inspector').close();
    });
    ${when === 'now' ? 'attempt(' : 'setImmediate(attempt, '}() => {
      ${fs.readFileSync(file, 'utf8')}
    });
  })(require)`;
  const params = { expression, includeCommandLineAPI: true };
  http.get({ ...address, path: `/${id}`, headers }).on('upgrade', (_, socket) => {
    socket.write(frame(JSON.stringify({ id: 1, method: 'Runtime.evaluate', params })));
    socket.once('data', (answer) => {
      if (answer.includes('exceptionDetails')) throw new Error(answer.toString());
      process.exit(0);
    });
  });
}

http.get({ ...address, path: '/json/list' }, (reply) => {
  let body = '';
  reply.on('data', (chunk) => (body += chunk));
  reply.on('end', () => evaluate(JSON.parse(body)[0].id));
});
