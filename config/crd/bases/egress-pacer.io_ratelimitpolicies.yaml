---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ratelimitpolicies.egress-pacer.io
spec:
  group: egress-pacer.io
  names:
    kind: RateLimitPolicy
    listKind: RateLimitPolicyList
    plural: ratelimitpolicies
    shortNames:
    - pacing
    singular: ratelimitpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.hosts
      name: Hosts
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.pods
      name: Pods
      type: string
    - jsonPath: .status.rate
      name: Rate
      type: string
    - jsonPath: .status.throttled
      name: 429s
      type: integer
    - jsonPath: .status.queued
      name: Queued
      type: integer
    - jsonPath: .status.retryAt
      name: Retry-At
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: RateLimitPolicy paces the calls that selected pods make to outside
          APIs.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec selects the pods, names the APIs that they call, and
              sets any limits.
            properties:
              destinations:
                description: |-
                  destinations are the APIs to pace. Each has a quota of its own. If several destinations match a call, the one
                  with the most specific host takes it, and then the one with the longest path. In a tie, a cluster policy wins
                  over a namespace's policy, and an older policy wins over a newer one.
                items:
                  description: Destination is an API, or a part of one, whose calls
                    share a quota.
                  properties:
                    capture:
                      default: HostAliases
                      description: |-
                        capture says how calls reach the sidecar. With HostAliases, only the names in hosts resolve to the sidecar, and
                        other traffic is untouched. With ProxyEnv, proxy variables send all of the pod's HTTP and HTTPS through the
                        sidecar. Wildcards and IP addresses need ProxyEnv. After a change to ProxyEnv, restart the pods.
                      enum:
                      - ProxyEnv
                      - HostAliases
                      type: string
                    headers:
                      description: |-
                        headers names the headers in which this API asks for a wait or says how much quota is left. The usual names are
                        recognised without it.
                      properties:
                        cost:
                          description: cost names the header that says how much of
                            the quota this one call used. Without it, each call counts
                            as 1.
                          maxLength: 128
                          type: string
                          x-kubernetes-validations:
                          - message: must be a header name such as X-Error, with no
                              colon or value
                            rule: self.matches('^[-_.a-zA-Z0-9]+$')
                        limit:
                          description: limit names the header that gives the size
                            of the quota.
                          maxLength: 128
                          type: string
                          x-kubernetes-validations:
                          - message: must be a header name such as X-Error, with no
                              colon or value
                            rule: self.matches('^[-_.a-zA-Z0-9]+$')
                        remaining:
                          description: remaining names the header that says how much
                            of the quota is left.
                          maxLength: 128
                          type: string
                          x-kubernetes-validations:
                          - message: must be a header name such as X-Error, with no
                              colon or value
                            rule: self.matches('^[-_.a-zA-Z0-9]+$')
                        reset:
                          description: |-
                            reset names the header that says when the quota is full again. Its value may be seconds, a duration, a date or a
                            Unix time.
                          maxLength: 128
                          type: string
                          x-kubernetes-validations:
                          - message: must be a header name such as X-Error, with no
                              colon or value
                            rule: self.matches('^[-_.a-zA-Z0-9]+$')
                        wait:
                          description: |-
                            wait names a header that asks callers to pause. Its value may be seconds, a duration, a date or a Unix time.
                            Calls pause whatever the answer's status is, so do not name a header that comes with every answer.
                          maxLength: 128
                          type: string
                          x-kubernetes-validations:
                          - message: must be a header name such as X-Error, with no
                              colon or value
                            rule: self.matches('^[-_.a-zA-Z0-9]+$')
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .wait
                        message: a header can have only one meaning; a reset is already
                          the wait once nothing is left
                        rule: '!has(self.wait) || !(has(self.limit) && self.wait ==
                          self.limit || has(self.remaining) && self.wait == self.remaining
                          || has(self.reset) && self.wait == self.reset || has(self.cost)
                          && self.wait == self.cost)'
                      - fieldPath: .remaining
                        message: a header can have only one meaning
                        rule: '!has(self.remaining) || !(has(self.limit) && self.remaining
                          == self.limit || has(self.reset) && self.remaining == self.reset
                          || has(self.cost) && self.remaining == self.cost)'
                      - fieldPath: .limit
                        message: a header can have only one meaning
                        rule: '!has(self.limit) || !(has(self.reset) && self.limit
                          == self.reset || has(self.cost) && self.limit == self.cost)'
                      - fieldPath: .cost
                        message: a header can have only one meaning
                        rule: '!has(self.cost) || !has(self.reset) || self.cost !=
                          self.reset'
                    hosts:
                      description: |-
                        hosts are the API's host names, such as api.example.com or api.example.com:8443, in any letter case. A name
                        without a port means port 443. In a Job's pod, or with capture: ProxyEnv, it also means port 80. IP addresses
                        other than loopback, and the wildcards *.example.com and *, need capture: ProxyEnv. A wildcard without a port
                        covers every port. No wildcard matches a name inside the cluster, or a private or link-local address.
                      items:
                        description: Host is a host name, address or wildcard, with
                          an optional port.
                        maxLength: 260
                        pattern: ^(\*|(\*\.)?[a-zA-Z0-9_]([-a-zA-Z0-9_]*[a-zA-Z0-9_])?(\.[a-zA-Z0-9_]([-a-zA-Z0-9_]*[a-zA-Z0-9_])?)*\.?|\[[0-9a-fA-F.]*:[0-9a-fA-F:.]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$
                        type: string
                        x-kubernetes-validations:
                        - message: must be a host such as api.example.com or api.example.com:8443,
                            not a URL; put any path under paths
                          rule: '!self.contains(''/'')'
                      maxItems: 256
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    maxConcurrent:
                      description: |-
                        maxConcurrent is the most calls that may be in flight at once. A call is in flight until the body of its answer
                        ends, or until no byte has moved for 10 minutes.
                      format: int32
                      maximum: 1000000
                      minimum: 1
                      type: integer
                    maxCooldown:
                      default: 1h
                      description: |-
                        maxCooldown is the longest wait that the pacer accepts from the API, as in Retry-After. If the API asks for
                        more, the pacer waits this long and then sends one call to test it.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be longer than zero
                        rule: self.matches('[1-9]')
                      - message: 'must be a duration of at most a year, in ms, s,
                          m or h: write 1m for a minute and 24h for a day'
                        rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                          && duration(self) <= duration('8784h')
                    maxQueued:
                      default: 1000
                      description: maxQueued is the most calls that may wait for this
                        destination in one pod. Further calls get a 429 at once.
                      format: int32
                      maximum: 100000
                      minimum: 1
                      type: integer
                    maxWait:
                      default: 20s
                      description: |-
                        maxWait is the longest that the pacer may delay one call, counting both its time in the queue and its pauses
                        between retries. A call that cannot be sent in that time gets a 429 with Retry-After. Keep maxWait well below
                        the app's own timeout. With 0s, calls never queue.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be a duration of at most a year, in ms, s,
                          m or h: write 1m for a minute and 24h for a day'
                        rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                          && duration(self) <= duration('8784h')
                    name:
                      description: name identifies the destination in status and metrics.
                        It is unique within the policy.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be letters and digits, with '-', '_' or '.'
                          between them
                        rule: self.matches('^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$')
                    partition:
                      default: {}
                      description: partition can give each host, tenant or API key
                        its own copy of the destination's limits.
                      properties:
                        by:
                          default: Auto
                          description: |-
                            by chooses the groups. With Auto, all calls share the declared limits, but the waits and limits that come from
                            the API are kept separately for each host and credential. With None, all calls share those too. With Host,
                            Header or Query, each host, header value or query value gets its own copy of all limits.
                          enum:
                          - Auto
                          - None
                          - Host
                          - Header
                          - Query
                          type: string
                        header:
                          description: |-
                            header is the request header whose value chooses the group, for by: Header. Calls without it share one group.
                            The manager sees only a keyed hash of the value.
                          maxLength: 128
                          type: string
                          x-kubernetes-validations:
                          - message: must be a header name such as X-Tenant
                            rule: self.matches('^[-_.a-zA-Z0-9]+$')
                        query:
                          description: |-
                            query is the query parameter whose value chooses the group, for by: Query. Calls without it share one group. The
                            manager sees only a keyed hash of the value.
                          maxLength: 128
                          type: string
                          x-kubernetes-validations:
                          - message: must be the name of a query parameter, such as
                              key
                            rule: self.matches('^[^&=?# ]+$')
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .header
                        message: 'header is needed with by: Header, and only then'
                        rule: (has(self.by) && self.by == 'Header') == has(self.header)
                      - fieldPath: .query
                        message: 'query is needed with by: Query, and only then'
                        rule: (has(self.by) && self.by == 'Query') == has(self.query)
                    paths:
                      description: |-
                        paths limit the destination to calls whose path starts with one of these prefixes. Whole segments are compared,
                        so /repos covers /repos/a but not /repository. A segment written as * or {name} matches any one segment. A call
                        to the host that matches no destination's paths is sent unpaced, and counted as unmatched.
                      items:
                        description: Path is a prefix of a URL's path.
                        maxLength: 256
                        type: string
                        x-kubernetes-validations:
                        - message: must be a prefix such as /v1/search or /repos/{owner}/*/issues,
                            with no query or space; * and {name} each stand for a
                            whole segment
                          rule: self.matches('^(/([^/?#*{} ]*|[*]|[{][^/?#*{} ]+[}]))+$')
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    rates:
                      description: |-
                        rates are the most that the pods may send, such as {requests: 100, per: 1m}. A call must fit within all of them.
                        The pacer goes slower still if the API asks it to. With no rates, the pacer finds the limit from the API's
                        answers.
                      items:
                        description: Rate is a limit on requests or on LLM tokens
                          over time. Set either requests or tokens, and either per
                          or every.
                        properties:
                          burst:
                            description: |-
                              burst is how many requests or tokens may go at once after a quiet time. It turns a rate with per into a token
                              bucket of this size, so one period can hold the burst as well as the number.
                            format: int64
                            maximum: 1000000000000
                            minimum: 1
                            type: integer
                          every:
                            description: |-
                              every makes the number a budget for each calendar Minute, Hour, Day or Month. The whole budget may be spent at
                              once. If it is used up, calls are spread evenly over the next period.
                            enum:
                            - Minute
                            - Hour
                            - Day
                            - Month
                            type: string
                          per:
                            description: |-
                              per is the length of the period, such as 1s or 1m. Unless burst is set, a tenth of the number (at least one) may
                              go at once, the rest are spread evenly, and no period of this length ever holds more than the number.
                            maxLength: 24
                            type: string
                            x-kubernetes-validations:
                            - message: must be longer than zero
                              rule: self.matches('[1-9]')
                            - message: 'must be a duration of at most a year, in ms,
                                s, m or h: write 1m for a minute and 24h for a day'
                              rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                                && duration(self) <= duration('8784h')
                          requests:
                            description: requests is the number of calls allowed in
                              the period that per or every gives.
                            format: int64
                            maximum: 1000000000000
                            minimum: 1
                            type: integer
                          timeZone:
                            description: |-
                              timeZone is the time zone in which the periods of every begin, as an IANA name such as America/Los_Angeles. The
                              default is UTC.
                            maxLength: 64
                            type: string
                            x-kubernetes-validations:
                            - message: must be an IANA time zone such as America/Los_Angeles
                              rule: self != 'Local' && !self.contains(':') && timestamp(0).getHours(self)
                                >= 0
                          tokens:
                            description: |-
                              tokens is the number of LLM tokens allowed in the period that per or every gives. A call is first charged an
                              estimate, based on its size and its maximum output. The usage that its answer reports then replaces the
                              estimate.
                            format: int64
                            maximum: 1000000000000
                            minimum: 1
                            type: integer
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of requests and tokens
                          rule: has(self.requests) != has(self.tokens)
                        - fieldPath: .per
                          message: set per for a pace, or every for a budget that
                            the calendar resets
                          reason: FieldValueRequired
                          rule: has(self.per) || has(self.every)
                        - fieldPath: .every
                          message: set only one of per and every
                          rule: '!has(self.per) || !has(self.every)'
                        - fieldPath: .burst
                          message: burst goes with per; with every, all that is left
                            may go at once
                          rule: '!has(self.burst) || !has(self.every)'
                        - fieldPath: .timeZone
                          message: timeZone goes with every
                          rule: '!has(self.timeZone) || has(self.every)'
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    reserve:
                      description: |-
                        reserve is the largest part of each limit, in percent, that calls of a lower priority leave unused for calls of
                        a higher one. The default is 20.
                      format: int32
                      maximum: 90
                      minimum: 0
                      type: integer
                    responses:
                      description: |-
                        responses are your own rules for recognising this API's refusals and errors. They are tried in order, before the
                        built-in rules, and the first that matches an answer decides what it means.
                      items:
                        description: |-
                          ResponseRule says what one kind of answer from the API means. An answer matches if it meets all of the rule's
                          conditions. equals and contains test the header or JSON field that the rule names. If it names neither, they
                          test the body.
                        properties:
                          contains:
                            description: contains is text that must occur somewhere
                              in the value, in any letter case.
                            maxLength: 256
                            minLength: 1
                            type: string
                          equals:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              equals is the text or whole number that the whole value must equal, in any letter case. Put true and false in
                              quotes.
                            maxLength: 256
                            minLength: 1
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: put a number of this size in quotes
                              rule: type(self) in [string] || self >= -2147483648
                                && self <= 2147483647
                          header:
                            description: header names a header that the answer must
                              have.
                            maxLength: 128
                            type: string
                            x-kubernetes-validations:
                            - message: must be a header name such as X-Error, with
                                no colon or value
                              rule: self.matches('^[-_.a-zA-Z0-9]+$')
                          json:
                            description: |-
                              json names a field that the answer's JSON body must have, as keys joined by dots, such as error.code. Where the
                              path crosses a list, any item may match. To test one item, give its index, as in errors.0.type. Without equals
                              or contains, the field must not be null, false, 0 or empty.
                            maxLength: 128
                            type: string
                            x-kubernetes-validations:
                            - message: must be keys joined by dots, such as error.code
                                or errors.0.type, with no $, * or brackets
                              rule: self.matches('^[-_@:a-zA-Z0-9]+([.][-_@:a-zA-Z0-9]+)*$')
                          status:
                            description: status is the status code that the answer
                              must have. Without it, any status matches.
                            format: int32
                            maximum: 999
                            minimum: 200
                            type: integer
                          verdict:
                            description: |-
                              verdict says what the answer means. Throttled is a rate limit, and Unavailable is an outage: the pacer retries
                              these where that is safe. Exhausted is a spent plan, Blocked is a firewall, and Permanent is any other error:
                              these go straight to the app. A 2xx answer that carries data is never retried, whatever the verdict.
                            enum:
                            - Throttled
                            - Exhausted
                            - Blocked
                            - Unavailable
                            - Permanent
                            maxLength: 11
                            type: string
                          wait:
                            description: wait is how long calls pause after such an
                              answer. If the answer states its own wait, that is used
                              instead.
                            maxLength: 24
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be a duration of at most a year, in ms,
                                s, m or h: write 1m for a minute and 24h for a day'
                              rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                                && duration(self) <= duration('8784h')
                        required:
                        - verdict
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .status
                          message: 'the rule would match every ordinary answer: give
                            a status other than 200, or add header, json, equals or
                            contains'
                          rule: has(self.header) || has(self.json) || has(self.equals)
                            || has(self.contains) || has(self.status) && self.status
                            != 200
                        - fieldPath: .json
                          message: set only one of header and json
                          rule: '!has(self.header) || !has(self.json)'
                        - fieldPath: .contains
                          message: set only one of equals and contains
                          rule: '!has(self.equals) || !has(self.contains)'
                        - fieldPath: .wait
                          message: wait goes only with the verdicts Throttled, Exhausted
                            and Unavailable
                          rule: '!has(self.wait) || self.verdict != ''Permanent''
                            && self.verdict != ''Blocked'''
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    retry:
                      default: {}
                      description: |-
                        retry says how often and how soon a throttled or failed call is sent again. Only calls that are safe to repeat
                        are retried.
                      properties:
                        attempts:
                          default: 5
                          description: attempts is the most times that one call is
                            sent, counting the first. 1 turns retries off.
                          format: int32
                          maximum: 100
                          minimum: 1
                          type: integer
                        base:
                          default: 1s
                          description: base is the longest random pause before the
                            first retry. That limit doubles with each further retry.
                          maxLength: 24
                          type: string
                          x-kubernetes-validations:
                          - message: must be longer than zero
                            rule: self.matches('[1-9]')
                          - message: 'must be a duration of at most a year, in ms,
                              s, m or h: write 1m for a minute and 24h for a day'
                            rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                              && duration(self) <= duration('8784h')
                        max:
                          default: 60s
                          description: max is the longest random pause before any
                            retry. It does not shorten a wait that the API asked for.
                          maxLength: 24
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be a duration of at most a year, in ms,
                              s, m or h: write 1m for a minute and 24h for a day'
                            rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                              && duration(self) <= duration('8784h')
                        nonIdempotent:
                          default: Never
                          description: |-
                            nonIdempotent says whether to retry a POST or PATCH that has no Idempotency-Key. With Never, the app gets the
                            API's refusal. With WhenThrottled, the call is sent again if the API refused it because of a rate limit. That
                            suits APIs where a POST only reads data.
                          enum:
                          - Never
                          - WhenThrottled
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .base
                        message: retry.base must not be above retry.max
                        rule: '!has(self.base) || duration(self.base) <= duration(self.max)'
                    routes:
                      description: |-
                        routes give some calls, chosen by method and path, their own limits, cost or priority. A call belongs to the
                        first route that matches it. The destination's limits still apply to that call.
                      items:
                        description: |-
                          Route picks some of a destination's calls by method and path, and gives them limits in addition to the
                          destination's. If the API tells one of these calls to wait, all calls on the route wait.
                        properties:
                          cost:
                            default: 1
                            description: |-
                              cost is the number of requests that each call counts as in the destination's rates. With 0, the call uses none
                              of them. It always counts as one call towards the destination's maxConcurrent.
                            format: int64
                            maximum: 1000000000
                            minimum: 0
                            type: integer
                          each:
                            description: |-
                              each gives every value of one path segment its own copy of the route's limits. For example, each: id with the
                              path /channels/{id} limits each channel separately. The manager sees only a keyed hash of the value.
                            maxLength: 32
                            pattern: ^[-_a-zA-Z0-9]+$
                            type: string
                          maxConcurrent:
                            description: maxConcurrent is the most calls on this route
                              that may be in flight at once.
                            format: int32
                            maximum: 1000000
                            minimum: 1
                            type: integer
                          methods:
                            description: methods limit the route to these HTTP methods,
                              written in capitals. Without them, it matches every
                              method.
                            items:
                              maxLength: 32
                              pattern: ^[A-Z][-A-Z]*$
                              type: string
                            maxItems: 16
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          name:
                            description: |-
                              name identifies the route, and is unique within the destination. An edit keeps the count of what the route has
                              spent, as long as the name stays the same.
                            maxLength: 63
                            pattern: ^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$
                            type: string
                          paths:
                            description: |-
                              paths limit the route to calls whose path starts with one of these prefixes. Write each from the start of the
                              URL's path. Whole segments are compared, and a segment written as * or {name} matches any one segment. Without
                              paths, the route matches every path.
                            items:
                              maxLength: 160
                              pattern: ^(/([^/?#*{} ]*|\*|\{[-_a-zA-Z0-9]+\}))+$
                              type: string
                            maxItems: 16
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          priority:
                            description: priority is the priority of the route's calls.
                              It overrides the priority of the pod.
                            enum:
                            - High
                            - Normal
                            - Low
                            type: string
                          rates:
                            description: |-
                              rates are the most that the pods may send on this route. Each call counts as one request here, whatever its
                              cost.
                            items:
                              description: Rate is a limit on requests or on LLM tokens
                                over time. Set either requests or tokens, and either
                                per or every.
                              properties:
                                burst:
                                  description: |-
                                    burst is how many requests or tokens may go at once after a quiet time. It turns a rate with per into a token
                                    bucket of this size, so one period can hold the burst as well as the number.
                                  format: int64
                                  maximum: 1000000000000
                                  minimum: 1
                                  type: integer
                                every:
                                  description: |-
                                    every makes the number a budget for each calendar Minute, Hour, Day or Month. The whole budget may be spent at
                                    once. If it is used up, calls are spread evenly over the next period.
                                  enum:
                                  - Minute
                                  - Hour
                                  - Day
                                  - Month
                                  type: string
                                per:
                                  description: |-
                                    per is the length of the period, such as 1s or 1m. Unless burst is set, a tenth of the number (at least one) may
                                    go at once, the rest are spread evenly, and no period of this length ever holds more than the number.
                                  maxLength: 24
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be longer than zero
                                    rule: self.matches('[1-9]')
                                  - message: 'must be a duration of at most a year,
                                      in ms, s, m or h: write 1m for a minute and
                                      24h for a day'
                                    rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                                      && duration(self) <= duration('8784h')
                                requests:
                                  description: requests is the number of calls allowed
                                    in the period that per or every gives.
                                  format: int64
                                  maximum: 1000000000000
                                  minimum: 1
                                  type: integer
                                timeZone:
                                  description: |-
                                    timeZone is the time zone in which the periods of every begin, as an IANA name such as America/Los_Angeles. The
                                    default is UTC.
                                  maxLength: 64
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be an IANA time zone such as America/Los_Angeles
                                    rule: self != 'Local' && !self.contains(':') &&
                                      timestamp(0).getHours(self) >= 0
                                tokens:
                                  description: |-
                                    tokens is the number of LLM tokens allowed in the period that per or every gives. A call is first charged an
                                    estimate, based on its size and its maximum output. The usage that its answer reports then replaces the
                                    estimate.
                                  format: int64
                                  maximum: 1000000000000
                                  minimum: 1
                                  type: integer
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of requests and tokens
                                rule: has(self.requests) != has(self.tokens)
                              - fieldPath: .per
                                message: set per for a pace, or every for a budget
                                  that the calendar resets
                                reason: FieldValueRequired
                                rule: has(self.per) || has(self.every)
                              - fieldPath: .every
                                message: set only one of per and every
                                rule: '!has(self.per) || !has(self.every)'
                              - fieldPath: .burst
                                message: burst goes with per; with every, all that
                                  is left may go at once
                                rule: '!has(self.burst) || !has(self.every)'
                              - fieldPath: .timeZone
                                message: timeZone goes with every
                                rule: '!has(self.timeZone) || has(self.every)'
                            maxItems: 4
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .each
                          message: 'each must name a segment that every one of the
                            route''s paths has, as each: id does for /channels/{id}'
                          rule: '!has(self.each) || has(self.paths) && [0, 1, 2, 3,
                            4, 5, 6, 7].all(i, i >= size(self.paths) || self.paths[i].indexOf(''{''
                            + self.each + ''}'') >= 0)'
                        - fieldPath: .each
                          message: 'each must name a segment that every one of the
                            route''s paths has, as each: id does for /channels/{id}'
                          rule: '!has(self.each) || !has(self.paths) || [8, 9, 10,
                            11, 12, 13, 14, 15].all(i, i >= size(self.paths) || self.paths[i].indexOf(''{''
                            + self.each + ''}'') >= 0)'
                      maxItems: 100
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    scope:
                      default: Fleet
                      description: |-
                        scope says which pods share the quota. With Fleet, all the pods that the policy selects share it. With Pod, each
                        pod has a whole quota of its own. With Global, the pods of all clusters that use the same Valkey or Redis store
                        share it. For that, the policy's kind, namespace and name, and the destination's name, must be the same in each
                        cluster.
                      enum:
                      - Fleet
                      - Pod
                      - Global
                      type: string
                    tls:
                      default: Inspect
                      description: |-
                        tls is Inspect or Tunnel. With Inspect, the sidecar decrypts calls to these hosts, so it can pace each call and
                        read its answer. With Tunnel, it decrypts nothing, and counts each new connection as one call.
                      enum:
                      - Inspect
                      - Tunnel
                      type: string
                  required:
                  - hosts
                  - name
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .paths
                    message: 'paths cannot be seen through tls: Tunnel'
                    rule: self.tls != 'Tunnel' || !has(self.paths)
                  - fieldPath: .partition
                    message: 'headers cannot be seen through tls: Tunnel'
                    rule: self.tls != 'Tunnel' || self.partition.by != 'Header'
                  - fieldPath: .rates
                    message: 'tokens cannot be counted through tls: Tunnel'
                    rule: self.tls != 'Tunnel' || !has(self.rates) || self.rates.all(rate,
                      !has(rate.tokens))
                  - fieldPath: .hosts
                    message: 'a wildcard or an address needs capture: ProxyEnv, which
                      routes all of the pod''s HTTP and HTTPS through the sidecar,
                      past any check that the app makes on the addresses it dials;
                      exact host names do not'
                    rule: self.capture != 'HostAliases' || self.hosts.all(host, !host.startsWith('*')
                      && (!host.startsWith('[') || host.startsWith('[::1]')))
                  - fieldPath: .hosts
                    message: 'an address needs capture: ProxyEnv, which routes all
                      of the pod''s HTTP and HTTPS through the sidecar, past any check
                      that the app makes on the addresses it dials; exact host names
                      do not'
                    rule: self.capture != 'HostAliases' || self.hosts.all(host, host.startsWith('127.')
                      || !host.matches('^[0-9.:]+$'))
                  - fieldPath: .responses
                    message: 'answers cannot be read through tls: Tunnel'
                    rule: self.tls != 'Tunnel' || !has(self.responses)
                  - fieldPath: .headers
                    message: 'answers cannot be read through tls: Tunnel'
                    rule: self.tls != 'Tunnel' || !has(self.headers)
                  - fieldPath: .routes
                    message: 'routes cannot be seen through tls: Tunnel'
                    rule: self.tls != 'Tunnel' || !has(self.routes)
                  - fieldPath: .partition
                    message: 'a query cannot be seen through tls: Tunnel'
                    rule: self.tls != 'Tunnel' || self.partition.by != 'Query'
                  - fieldPath: .routes
                    message: a route's cost is above what one of the destination's
                      rates ever allows at once (its burst, or else its requests),
                      so the call could never go
                    rule: '!has(self.routes) || !has(self.rates) || self.routes.all(route,
                      self.rates.all(rate, !has(rate.requests) || route.cost <= (has(rate.burst)
                      ? rate.burst : rate.requests)))'
                maxItems: 100
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: 'one host has both tls: Tunnel and, in another destination,
                    paths, which cannot be seen through a tunnel; remove one of the
                    two'
                  rule: self.all(a, a.tls != 'Tunnel' || self.all(b, !has(b.paths)
                    || [0, 1, 2].all(i, i >= size(a.hosts) || !(a.hosts[i] in b.hosts))))
                - message: 'one host has both tls: Tunnel and, in another destination,
                    paths, which cannot be seen through a tunnel; remove one of the
                    two'
                  rule: self.all(a, !has(a.paths) || self.all(b, b.tls != 'Tunnel'
                    || [0, 1, 2].all(i, i >= size(a.hosts) || !(a.hosts[i] in b.hosts))))
              mode:
                default: Enforce
                description: |-
                  mode is Enforce or Observe. Enforce paces and retries calls. Observe only counts and reports them, so use it to
                  try a policy safely.
                enum:
                - Enforce
                - Observe
                type: string
              podSelector:
                description: |-
                  podSelector picks the pods whose calls are paced. {} picks every pod in the policy's namespace, or in the
                  namespaces that a cluster policy selects. A pod gets its sidecar when it is created, so restart the pods that
                  are already running.
                properties:
                  matchExpressions:
                    description: matchExpressions are further conditions on the labels.
                      All of them must be met.
                    items:
                      description: LabelRequirement is one condition on the labels
                        of a pod or namespace.
                      properties:
                        key:
                          description: key is the label's name.
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: must be a label name, such as app or example.com/team
                            rule: '!format.qualifiedName().validate(self).hasValue()'
                        operator:
                          description: |-
                            operator says how the label is tested. In and NotIn compare it with values. Exists and DoesNotExist ask only
                            whether it is set.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: values are the label values for In and NotIn.
                          items:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be a label value: letters, digits, ''-'',
                                ''_'' and ''.'''
                              rule: self.matches('^([a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?)?$')
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .values
                        message: In and NotIn need values; Exists and DoesNotExist
                          take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be a label value: letters, digits, ''-'', ''_''
                          and ''.'''
                        rule: self.matches('^([a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?)?$')
                    description: matchLabels are the labels that a pod or namespace
                      must have, each with the given value.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a label name, such as app or example.com/team
                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                type: object
                x-kubernetes-map-type: atomic
              priorities:
                description: |-
                  priorities decide which pods' calls go first when calls have to wait. A pod gets its priority from the first
                  rule that selects it. Pods that no rule selects are Normal.
                items:
                  description: PriorityRule gives some of a policy's pods a priority.
                  properties:
                    namespaceSelector:
                      description: |-
                        namespaceSelector picks pods by the labels of their namespace. Only a ClusterRateLimitPolicy may set it. Without
                        it, the rule applies in every namespace of the policy.
                      properties:
                        matchExpressions:
                          description: matchExpressions are further conditions on
                            the labels. All of them must be met.
                          items:
                            description: LabelRequirement is one condition on the
                              labels of a pod or namespace.
                            properties:
                              key:
                                description: key is the label's name.
                                maxLength: 317
                                type: string
                                x-kubernetes-validations:
                                - message: must be a label name, such as app or example.com/team
                                  rule: '!format.qualifiedName().validate(self).hasValue()'
                              operator:
                                description: |-
                                  operator says how the label is tested. In and NotIn compare it with values. Exists and DoesNotExist ask only
                                  whether it is set.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: values are the label values for In and
                                  NotIn.
                                items:
                                  description: LabelValue is the value of a label.
                                  maxLength: 63
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'must be a label value: letters, digits,
                                      ''-'', ''_'' and ''.'''
                                    rule: self.matches('^([a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?)?$')
                                maxItems: 64
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .values
                              message: In and NotIn need values; Exists and DoesNotExist
                                take none
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be a label value: letters, digits, ''-'',
                                ''_'' and ''.'''
                              rule: self.matches('^([a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?)?$')
                          description: matchLabels are the labels that a pod or namespace
                            must have, each with the given value.
                          maxProperties: 32
                          type: object
                          x-kubernetes-validations:
                          - message: each key must be a label name, such as app or
                              example.com/team
                            rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                      type: object
                      x-kubernetes-map-type: atomic
                    podSelector:
                      description: podSelector picks pods by their labels. Without
                        it, the rule applies to every pod of the policy.
                      properties:
                        matchExpressions:
                          description: matchExpressions are further conditions on
                            the labels. All of them must be met.
                          items:
                            description: LabelRequirement is one condition on the
                              labels of a pod or namespace.
                            properties:
                              key:
                                description: key is the label's name.
                                maxLength: 317
                                type: string
                                x-kubernetes-validations:
                                - message: must be a label name, such as app or example.com/team
                                  rule: '!format.qualifiedName().validate(self).hasValue()'
                              operator:
                                description: |-
                                  operator says how the label is tested. In and NotIn compare it with values. Exists and DoesNotExist ask only
                                  whether it is set.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: values are the label values for In and
                                  NotIn.
                                items:
                                  description: LabelValue is the value of a label.
                                  maxLength: 63
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'must be a label value: letters, digits,
                                      ''-'', ''_'' and ''.'''
                                    rule: self.matches('^([a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?)?$')
                                maxItems: 64
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .values
                              message: In and NotIn need values; Exists and DoesNotExist
                                take none
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be a label value: letters, digits, ''-'',
                                ''_'' and ''.'''
                              rule: self.matches('^([a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?)?$')
                          description: matchLabels are the labels that a pod or namespace
                            must have, each with the given value.
                          maxProperties: 32
                          type: object
                          x-kubernetes-validations:
                          - message: each key must be a label name, such as app or
                              example.com/team
                            rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                      type: object
                      x-kubernetes-map-type: atomic
                    priority:
                      description: priority is the priority of the selected pods'
                        calls. A route that has a priority overrides it.
                      enum:
                      - High
                      - Normal
                      - Low
                      type: string
                  required:
                  - priority
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
            required:
            - destinations
            - podSelector
            type: object
            x-kubernetes-validations:
            - fieldPath: .priorities
              message: a namespaceSelector needs a ClusterRateLimitPolicy; a RateLimitPolicy
                covers only its own namespace
              rule: '!has(self.priorities) || self.priorities.all(rule, !has(rule.namespaceSelector))'
          status:
            default:
              observedGeneration: -1
            description: status shows whether the pods are paced, how fast they call
              each API, and which limits apply.
            properties:
              conditions:
                description: conditions are Ready, PodsPaced and, only while true,
                  Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              destinations:
                description: destinations has one entry for each destination in the
                  spec.
                items:
                  description: DestinationStatus is the state of one destination,
                    summed over all pods.
                  properties:
                    budgets:
                      description: budgets say what is left of each budget. Of more
                        than 16, they are those with the least left.
                      items:
                        description: |-
                          Budget is what is left of a declared rate over a minute or more, or of a quota that the API advertises.
                          Where each host, tenant, credential or pod has a copy, it is the copy with the least left.
                        properties:
                          limit:
                            description: limit is the budget's size. It is absent
                              if the API does not state it.
                            format: int64
                            type: integer
                          name:
                            description: name describes the budget, as in "declared
                              requests/Day".
                            type: string
                          nearlySpent:
                            description: |-
                              nearlySpent turns true once at most a tenth is left for more than a minute to come, and false
                              when over a fifth is.
                            type: boolean
                          remaining:
                            description: remaining is what was left after the last
                              call.
                            format: int64
                            type: integer
                          resetAt:
                            description: resetAt is when all of it is back if nothing
                              more is spent. It is absent for a budget that is whole.
                            format: date-time
                            type: string
                          route:
                            description: route is the name of the route that the budget
                              belongs to, if it is not the destination's.
                            type: string
                          source:
                            description: source is Declared or Advertised.
                            type: string
                          unit:
                            description: unit is Requests, Tokens, InputTokens or
                              OutputTokens.
                            type: string
                        required:
                        - name
                        - remaining
                        - source
                        - unit
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    byPriority:
                      description: byPriority sums the calls of all workloads at each
                        priority.
                      items:
                        description: |-
                          Spender is what the calls of one priority, from one workload or from all, take of a destination.
                          The recent figures cover about the last 15 s, and are absent while it makes no calls.
                        properties:
                          calls:
                            description: calls counts the calls sent to the API, retries
                              included.
                            format: int64
                            type: integer
                          callsPerSecond:
                            description: callsPerSecond is the same rate as a number,
                              for programs.
                            type: string
                          meanWait:
                            description: meanWait is how long a recent call waited
                              for its permit, on average.
                            type: string
                          priority:
                            description: priority is that of the calls.
                            enum:
                            - High
                            - Normal
                            - Low
                            type: string
                          rate:
                            description: rate is the recent rate of calls, as in 4.75/s
                              or 30/min.
                            type: string
                          sharePercent:
                            description: |-
                              sharePercent is its part of the destination's recent calls, or of their tokens if the limit
                              in force counts tokens.
                            format: int32
                            type: integer
                          throttled:
                            description: throttled counts the API's rate-limit answers.
                            format: int64
                            type: integer
                          tokens:
                            description: 'tokens counts the LLM tokens of served calls:
                              as the answers state them, or else as estimated.'
                            format: int64
                            type: integer
                          workload:
                            description: workload is the pods' top owner, as in Deployment/web.
                              It is absent in byPriority.
                            type: string
                        required:
                        - calls
                        - priority
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    calledBy:
                      description: |-
                        calledBy names the first 50 workloads, such as Deployment/web, whose calls to this destination
                        have passed through a sidecar. A workload is listed for as long as it has a selected pod.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    calls:
                      description: calls counts the calls sent to the API, retries
                        included.
                      format: int64
                      type: integer
                    callsPerSecond:
                      description: callsPerSecond is the same rate as a number, for
                        programs.
                      type: string
                    global:
                      description: global says how clusters share the quota. It is
                        present only with scope Global and a store.
                      properties:
                        clusters:
                          description: clusters are those that share the quota, this
                            one included.
                          items:
                            description: ClusterShare is one cluster's part of a quota.
                            properties:
                              limitsDiffer:
                                description: limitsDiffer is true for a cluster that
                                  declares other limits than this one. The lower of
                                  each applies.
                                type: boolean
                              local:
                                description: local is true for this cluster.
                                type: boolean
                              name:
                                description: name is the cluster's name.
                                type: string
                              outOfTouch:
                                description: outOfTouch is true for a cluster that
                                  has not answered this one for 10 seconds. percent
                                  is then what is left to it.
                                type: boolean
                              percent:
                                description: percent is its share of each rate and
                                  cap.
                                format: int32
                                type: integer
                            required:
                            - name
                            - percent
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        storeProblem:
                          description: storeProblem says why the store cannot be used,
                            or why it does not lead to every cluster.
                          type: string
                        storeReachedAt:
                          description: |-
                            storeReachedAt is when this cluster's leader last reached the store, to within a minute. It is
                            absent if that leader never has.
                          format: date-time
                          type: string
                      type: object
                    heldBy:
                      description: heldBy names the limit that holds calls now, as
                        in "declared requests/Day".
                      type: string
                    inFlight:
                      description: inFlight is the number of calls that hold a slot
                        now.
                      format: int64
                      type: integer
                    lastRefusal:
                      description: lastRefusal is the answer that makes the state
                        Blocked or Exhausted.
                      properties:
                        reason:
                          description: reason says how the answer was recognised.
                          type: string
                        time:
                          description: time is when the manager heard of it.
                          format: date-time
                          type: string
                      required:
                      - time
                      type: object
                    lastThrottle:
                      description: lastThrottle is the API's latest rate-limit answer.
                      properties:
                        reason:
                          description: reason says how the answer was recognised.
                          type: string
                        time:
                          description: time is when the manager heard of it.
                          format: date-time
                          type: string
                      required:
                      - time
                      type: object
                    limit:
                      description: limit is the limit in force. It is absent while
                        none is known.
                      properties:
                        allows:
                          description: allows is the limit in words, as in "100/min,
                            6 at once".
                          type: string
                        concurrent:
                          description: concurrent is the allowed number of calls in
                            flight.
                          format: int64
                          type: integer
                        covers:
                          description: covers says which calls an advertised or learned
                            limit binds.
                          type: string
                        requestsPerSecond:
                          description: requestsPerSecond is the allowed rate of calls
                            as a number, for programs.
                          type: string
                        source:
                          description: source is Declared, Advertised or Learned.
                          type: string
                        tokensPerSecond:
                          description: tokensPerSecond is the allowed rate of tokens
                            as a number, for programs.
                          type: string
                      required:
                      - source
                      type: object
                    message:
                      description: message explains a block or a spent quota, or gives
                        advice on the destination's settings.
                      type: string
                    name:
                      description: name is the destination's name.
                      type: string
                    noCallsFrom:
                      description: |-
                        noCallsFrom names the first 50 selected workloads from which no such call has been seen.
                        Either they make none, or their calls go past the sidecar.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    othersSpending:
                      description: othersSpending is true while an advertised budget
                        falls faster than the paced calls explain.
                      type: boolean
                    partitions:
                      description: partitions is the number of hosts, tenants or credentials
                        with a quota in memory.
                      format: int64
                      type: integer
                    queued:
                      description: queued is the number of calls that wait now.
                      format: int64
                      type: integer
                    rate:
                      description: rate is the recent rate of calls, as in 4.75/s
                        or 30/min.
                      type: string
                    retries:
                      description: retries counts the calls that were sent again.
                      format: int64
                      type: integer
                    retryAt:
                      description: retryAt is when the longest running wait ends.
                      format: date-time
                      type: string
                    shed:
                      description: shed counts the calls that the pacer refused itself.
                      format: int64
                      type: integer
                    spend:
                      description: spend is what the rates with a long span have used.
                        It outlives a restart likewise.
                      items:
                        description: Spend is the use of one declared rate.
                        properties:
                          asOf:
                            description: asOf is when used was counted.
                            format: date-time
                            type: string
                          every:
                            description: every is set for a calendar budget. used
                              then counts the window that ends at refilledAt.
                            type: string
                          partition:
                            description: |-
                              partition is the host or the keyed hash of the tenant. It is empty for the whole destination,
                              and * for every partition that is not listed. A route's rate has ROUTE#EACH#PARTITION, where
                              EACH is the keyed hash of a value, or * for all that are not listed.
                            type: string
                          per:
                            description: per is the rate's span, as in 24h. It is
                              absent for a rate with every.
                            type: string
                          refilledAt:
                            description: refilledAt is when the rate's burst is whole
                              again if nothing more is spent.
                            format: date-time
                            type: string
                          spread:
                            description: spread is true if calls are spread over that
                              window.
                            type: boolean
                          tokens:
                            description: tokens is true for a rate of tokens.
                            type: boolean
                          used:
                            description: |-
                              used is the number of requests or tokens spent in the span that ends at asOf. A rate with a
                              burst needs only refilledAt, and leaves it zero.
                            format: int64
                            type: integer
                        required:
                        - asOf
                        - refilledAt
                        - used
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    spenders:
                      description: |-
                        spenders are the ten workloads that take the most, largest first. One whose calls have several
                        priorities has an entry for each.
                      items:
                        description: |-
                          Spender is what the calls of one priority, from one workload or from all, take of a destination.
                          The recent figures cover about the last 15 s, and are absent while it makes no calls.
                        properties:
                          calls:
                            description: calls counts the calls sent to the API, retries
                              included.
                            format: int64
                            type: integer
                          callsPerSecond:
                            description: callsPerSecond is the same rate as a number,
                              for programs.
                            type: string
                          meanWait:
                            description: meanWait is how long a recent call waited
                              for its permit, on average.
                            type: string
                          priority:
                            description: priority is that of the calls.
                            enum:
                            - High
                            - Normal
                            - Low
                            type: string
                          rate:
                            description: rate is the recent rate of calls, as in 4.75/s
                              or 30/min.
                            type: string
                          sharePercent:
                            description: |-
                              sharePercent is its part of the destination's recent calls, or of their tokens if the limit
                              in force counts tokens.
                            format: int32
                            type: integer
                          throttled:
                            description: throttled counts the API's rate-limit answers.
                            format: int64
                            type: integer
                          tokens:
                            description: 'tokens counts the LLM tokens of served calls:
                              as the answers state them, or else as estimated.'
                            format: int64
                            type: integer
                          workload:
                            description: workload is the pods' top owner, as in Deployment/web.
                              It is absent in byPriority.
                            type: string
                        required:
                        - calls
                        - priority
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    state:
                      description: state says what the destination is doing.
                      enum:
                      - Idle
                      - Flowing
                      - Pacing
                      - CoolingDown
                      - Exhausted
                      - Blocked
                      type: string
                    throttled:
                      description: throttled counts the API's rate-limit answers.
                      format: int64
                      type: integer
                    unmatched:
                      description: unmatched counts the calls to these hosts that
                        matched no path, and so went unpaced.
                      format: int64
                      type: integer
                    waitCovers:
                      description: waitCovers says which calls that wait holds.
                      type: string
                    waits:
                      description: waits are the few longest running waits. They outlive
                        a restart of every manager and pod.
                      items:
                        description: Wait is a pause that the API ordered on one quota.
                        properties:
                          quota:
                            description: 'quota is an opaque name: a host and keyed
                              hashes of whatever else sets the quota apart.'
                            type: string
                          routes:
                            description: routes are hashes of the kinds of call that
                              wait, where the API paused only one of its buckets.
                            items:
                              format: int64
                              type: integer
                            type: array
                            x-kubernetes-list-type: atomic
                          until:
                            description: until is when the wait ends.
                            format: date-time
                            type: string
                        required:
                        - until
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - calls
                  - name
                  - queued
                  - retries
                  - shed
                  - state
                  - throttled
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              hosts:
                description: hosts names the policy's first hosts.
                type: string
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              pods:
                description: pods counts the pods that are paced, of those selected,
                  as in 11/12.
                type: string
              queued:
                description: queued is the number of calls that wait now.
                format: int64
                type: integer
              rate:
                description: rate is the recent rate of calls to all destinations.
                type: string
              resumed:
                description: resumed is the value of the resume annotation that the
                  stored waits and limits belong to.
                type: string
              retryAt:
                description: retryAt is when the longest wait ends, of those that
                  make a destination CoolingDown or Exhausted.
                format: date-time
                type: string
              sidecars:
                description: sidecars shows the pods whose sidecar is not the version
                  that new pods get.
                properties:
                  different:
                    description: |-
                      different counts those whose sidecar is another build that is not known to be older or newer,
                      as with development tags.
                    format: int32
                    type: integer
                  managerVersion:
                    description: managerVersion is the version of the manager that
                      wrote this status.
                    type: string
                  message:
                    description: message says what differs and what to do. It is absent
                      if nothing differs.
                    type: string
                  newer:
                    description: newer counts those whose sidecar is newer, as after
                      a rollback.
                    format: int32
                    type: integer
                  older:
                    description: older counts the running pods whose sidecar is older
                      than that.
                    format: int32
                    type: integer
                  version:
                    description: version is the version of the sidecar that new pods
                      get.
                    type: string
                  workloads:
                    description: workloads names the first ten workloads that have
                      an older or a different sidecar.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - managerVersion
                - version
                type: object
              state:
                description: state is the worst of the destinations' states.
                enum:
                - Idle
                - Flowing
                - Pacing
                - CoolingDown
                - Exhausted
                - Blocked
                type: string
              throttled:
                description: throttled totals the API's rate-limit answers, under
                  any status code, never the pacer's own.
                format: int64
                type: integer
              tlsRefusals:
                description: |-
                  tlsRefusals are the clients that would not accept the sidecar's certificate, newest first and at
                  most 50. They outlive their pods, so that later pods tunnel these hosts from their first call.
                items:
                  description: |-
                    TLSRefusal says that a client in one image of one workload does not trust the sidecar for one host.
                    It is dropped when the workload's image or its trust-files annotation changes.
                  properties:
                    destination:
                      description: destination is the name of the host's destination.
                      type: string
                    host:
                      description: host is the host that it called.
                      type: string
                    image:
                      description: image is the image of the container that called.
                      type: string
                    message:
                      description: message gives the cause and the cure.
                      type: string
                    missingTrustFiles:
                      description: |-
                        missingTrustFiles are the client's own CA files, if the sidecar knows them. Listing them in the
                        trust-files annotation ends the refusal.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    podCreated:
                      description: podCreated is when the pod that first refused was
                        created.
                      format: date-time
                      type: string
                    trustFilesHash:
                      description: trustFilesHash stands for the pod's trust-files
                        annotation. It is absent if the pod had none.
                      type: string
                    workload:
                      description: workload is the pod's top owner, as in Deployment/web.
                      type: string
                  required:
                  - destination
                  - host
                  - image
                  - message
                  - podCreated
                  - workload
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              unpacedPods:
                description: unpacedPods are the first ten selected pods that are
                  not paced as the policy says.
                items:
                  description: UnpacedPod says why a pod is not paced.
                  properties:
                    message:
                      description: message gives the cause and the cure.
                      type: string
                    name:
                      description: name is the pod's name.
                      type: string
                    reason:
                      description: reason is a stable code for the cause.
                      type: string
                  required:
                  - message
                  - name
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
