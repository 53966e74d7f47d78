# The full image has a compiler, which better-sqlite3 needs where it has no prebuilt binary.
FROM node:24.11.1-bookworm AS build
WORKDIR /opt/agentcol
COPY . .
# `npm ci` also builds, through the `prepare` script.
RUN npm ci && npm prune --omit=dev

FROM node:24.11.1-bookworm-slim
COPY --from=build /opt/agentcol/package.json /opt/agentcol/package.json
COPY --from=build /opt/agentcol/node_modules /opt/agentcol/node_modules
COPY --from=build /opt/agentcol/dist /opt/agentcol/dist
COPY --from=build /opt/agentcol/proto /opt/agentcol/proto
RUN chmod +x /opt/agentcol/dist/cli/main.js \
  && ln -s /opt/agentcol/dist/cli/main.js /usr/local/bin/agentcol \
  && install -d -o node -g node -m 700 /var/lib/agentcol
COPY config/collector.yaml /etc/agentcol/collector.yaml

USER node
ENV AGENTCOL_CONFIG=/etc/agentcol/collector.yaml
# Node 24 would let its young generation take 100 MB more, for no gain in speed.
ENV NODE_OPTIONS=--max-semi-space-size=16
WORKDIR /var/lib/agentcol
VOLUME /var/lib/agentcol
EXPOSE 4317 4318 4319 8889
HEALTHCHECK --interval=10s --start-period=10s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:4319/healthz').then((answer) => process.exit(answer.ok ? 0 : 1))"]
ENTRYPOINT ["agentcol"]
CMD ["run"]
