info:
  description: Upload a table, train a model, predict, and keep the model fresh.
  title: Spanfit
  version: 0.2.0
security:
- key: []
paths:
  /v1/datasets:
    get:
      summary: List datasets
      tags:
      - datasets
      operationId: list_datasets
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetPage'
              example:
                items:
                - name: churn
                  revision: 2
                  rows: 7043
                  bytes: 312004
                  id:
                  - customer
                  columns:
                  - name: tenure
                    type: number
                    missing: 0
                  warnings:
                  - Column 'region' is new, and missing in the earlier rows.
                  keep_revisions: 10
                  keep_rows: 100000
                  created_at: '2027-01-04T09:30:00Z'
                next: '17'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters:
      - in: query
        name: limit
        description: How many items, at most.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type:
          - integer
          - 'null'
          default: null
          minimum: 1
          maximum: 9223372036854775807
        required: false
  /v1/datasets/{name}:
    put:
      summary: Create a dataset, or replace its rows
      description: Only the rows that differ from the newest revision's count as new.
      tags:
      - datasets
      operationId: upload_dataset
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Written'
              example:
                name: churn
                revision: 2
                rows: 7043
                bytes: 312004
                id:
                - customer
                columns:
                - name: tenure
                  type: number
                  missing: 0
                warnings:
                - Column 'region' is new, and missing in the earlier rows.
                keep_revisions: 10
                keep_rows: 100000
                created_at: '2027-01-04T09:30:00Z'
                changes:
                  added: 120
                  updated: 3
                  removed: 0
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Written'
              example:
                name: churn
                revision: 2
                rows: 7043
                bytes: 312004
                id:
                - customer
                columns:
                - name: tenure
                  type: number
                  missing: 0
                warnings:
                - Column 'region' is new, and missing in the earlier rows.
                keep_revisions: 10
                keep_rows: 100000
                created_at: '2027-01-04T09:30:00Z'
                changes:
                  added: 120
                  updated: 3
                  removed: 0
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters:
      - in: query
        name: format
        description: The format, if not the one that the bytes show.
        schema:
          type: string
          enum:
          - csv
          - tsv
          - jsonl
          - json
          - parquet
          - xlsx
          - xls
          - arff
        required: false
      - in: query
        name: separator
        description: What separates fields, as the character or its name. `space`
          means runs of spaces.
        schema:
          type: string
          enum:
          - comma
          - semicolon
          - tab
          - \t
          - pipe
          - space
          - ','
          - ;
          - "\t"
          - '|'
          - ' '
          - ':'
          - '~'
          - ^
        required: false
      - in: query
        name: decimal
        description: The decimal mark.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: header
        description: Whether the first row names the columns.
        schema:
          type: boolean
        required: false
      - in: query
        name: columns
        description: Names for the columns, in order, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: skip
        description: How many lines at the top are no data, apart from the header.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: skip_footer
        description: How many lines at the end are no data.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: bad_lines
        description: Whether to refuse or skip lines with too few or too many fields,
          or an open quote.
        schema:
          type: string
          enum:
          - refuse
          - skip
        required: false
      - in: query
        name: missing
        description: More spellings of a missing value, separated by commas, such
          as `-200`.
        schema:
          type: string
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1, or a zip's file.
        schema:
          type: string
        required: false
      - in: query
        name: date_format
        description: How dates are written, in strftime notation, such as `%d/%m/%Y`.
        schema:
          type: string
        required: false
      - in: query
        name: zones
        description: What zones' names mean, such as `IST=Asia/Kolkata`, separated
          by commas.
        schema:
          type: string
        required: false
      - in: query
        name: dates
        description: Columns of numbers that are dates, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: numbers
        description: Columns that look like codes but are numbers, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: text
        description: Columns to keep as text, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: charset
        description: The text encoding, if not UTF-8, UTF-16 or Windows-1252.
        schema:
          type: string
        required: false
      - in: query
        name: id
        description: The columns that identify a row, separated by commas. By default
          the dataset keeps the id that it has, and an empty value removes it.
        schema:
          type:
          - string
          - 'null'
          default: null
          example: customer
        required: false
      - in: header
        name: Idempotency-Key
        description: For 24 hours, a repeat of this request with this key gets the
          first answer.
        schema:
          type: string
      requestBody:
        required: true
        description: A table as JSON, or a file such as CSV, Parquet or xlsx, of any
          Content-Type.
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Table'
            example:
              rows:
              - customer: C09999
                tenure: 3
                contract: monthly
                charge: 70.5
                support_calls: 4
                Churn: 'Yes'
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/TableForm'
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    get:
      summary: Describe a dataset
      tags:
      - datasets
      operationId: describe_dataset
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
              example:
                name: churn
                revision: 2
                rows: 7043
                bytes: 312004
                id:
                - customer
                columns:
                - name: tenure
                  type: number
                  missing: 0
                warnings:
                - Column 'region' is new, and missing in the earlier rows.
                keep_revisions: 10
                keep_rows: 100000
                created_at: '2027-01-04T09:30:00Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters:
      - in: query
        name: revision
        description: By default the newest.
        schema:
          type:
          - integer
          - 'null'
          default: null
          minimum: 1
          maximum: 2147483647
        required: false
    patch:
      summary: Set a dataset's id, or how much of it to keep
      tags:
      - datasets
      operationId: set_dataset_retention
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Written'
              example:
                name: churn
                revision: 2
                rows: 7043
                bytes: 312004
                id:
                - customer
                columns:
                - name: tenure
                  type: number
                  missing: 0
                warnings:
                - Column 'region' is new, and missing in the earlier rows.
                keep_revisions: 10
                keep_rows: 100000
                created_at: '2027-01-04T09:30:00Z'
                changes:
                  added: 120
                  updated: 3
                  removed: 0
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters: []
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Settings'
            example:
              keep_revisions: 10
    delete:
      summary: Delete a dataset
      description: The versions that were trained on it keep predicting.
      tags:
      - datasets
      operationId: delete_dataset
      responses:
        '204':
          description: No Content
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters: []
  /v1/datasets/{name}/rows:
    post:
      summary: Add rows
      description: 'All of them or none. Columns match by name: a new one is accepted,
        an absent one refused. If

        the dataset has an id, a row replaces the one that has the same.'
      tags:
      - datasets
      operationId: append_rows
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Written'
              example:
                name: churn
                revision: 2
                rows: 7043
                bytes: 312004
                id:
                - customer
                columns:
                - name: tenure
                  type: number
                  missing: 0
                warnings:
                - Column 'region' is new, and missing in the earlier rows.
                keep_revisions: 10
                keep_rows: 100000
                created_at: '2027-01-04T09:30:00Z'
                changes:
                  added: 120
                  updated: 3
                  removed: 0
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters:
      - in: query
        name: format
        description: The format, if not the one that the bytes show.
        schema:
          type: string
          enum:
          - csv
          - tsv
          - jsonl
          - json
          - parquet
          - xlsx
          - xls
          - arff
        required: false
      - in: query
        name: separator
        description: What separates fields, as the character or its name. `space`
          means runs of spaces.
        schema:
          type: string
          enum:
          - comma
          - semicolon
          - tab
          - \t
          - pipe
          - space
          - ','
          - ;
          - "\t"
          - '|'
          - ' '
          - ':'
          - '~'
          - ^
        required: false
      - in: query
        name: decimal
        description: The decimal mark.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: header
        description: Whether the first row names the columns.
        schema:
          type: boolean
        required: false
      - in: query
        name: columns
        description: Names for the columns, in order, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: skip
        description: How many lines at the top are no data, apart from the header.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: skip_footer
        description: How many lines at the end are no data.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: bad_lines
        description: Whether to refuse or skip lines with too few or too many fields,
          or an open quote.
        schema:
          type: string
          enum:
          - refuse
          - skip
        required: false
      - in: query
        name: missing
        description: More spellings of a missing value, separated by commas, such
          as `-200`.
        schema:
          type: string
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1, or a zip's file.
        schema:
          type: string
        required: false
      - in: query
        name: date_format
        description: How dates are written, in strftime notation, such as `%d/%m/%Y`.
        schema:
          type: string
        required: false
      - in: query
        name: zones
        description: What zones' names mean, such as `IST=Asia/Kolkata`, separated
          by commas.
        schema:
          type: string
        required: false
      - in: query
        name: dates
        description: Columns of numbers that are dates, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: numbers
        description: Columns that look like codes but are numbers, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: text
        description: Columns to keep as text, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: charset
        description: The text encoding, if not UTF-8, UTF-16 or Windows-1252.
        schema:
          type: string
        required: false
      - in: header
        name: Idempotency-Key
        description: For 24 hours, a repeat of this request with this key gets the
          first answer.
        schema:
          type: string
      requestBody:
        required: true
        description: A table as JSON, or a file such as CSV, Parquet or xlsx, of any
          Content-Type.
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Table'
            example:
              rows:
              - customer: C09999
                tenure: 3
                contract: monthly
                charge: 70.5
                support_calls: 4
                Churn: 'Yes'
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/TableForm'
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    patch:
      summary: Set some columns of rows
      description: The table has the id and the columns to set, such as labels that
        came late.
      tags:
      - datasets
      operationId: update_rows
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Written'
              example:
                name: churn
                revision: 2
                rows: 7043
                bytes: 312004
                id:
                - customer
                columns:
                - name: tenure
                  type: number
                  missing: 0
                warnings:
                - Column 'region' is new, and missing in the earlier rows.
                keep_revisions: 10
                keep_rows: 100000
                created_at: '2027-01-04T09:30:00Z'
                changes:
                  added: 120
                  updated: 3
                  removed: 0
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters:
      - in: query
        name: format
        description: The format, if not the one that the bytes show.
        schema:
          type: string
          enum:
          - csv
          - tsv
          - jsonl
          - json
          - parquet
          - xlsx
          - xls
          - arff
        required: false
      - in: query
        name: separator
        description: What separates fields, as the character or its name. `space`
          means runs of spaces.
        schema:
          type: string
          enum:
          - comma
          - semicolon
          - tab
          - \t
          - pipe
          - space
          - ','
          - ;
          - "\t"
          - '|'
          - ' '
          - ':'
          - '~'
          - ^
        required: false
      - in: query
        name: decimal
        description: The decimal mark.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: header
        description: Whether the first row names the columns.
        schema:
          type: boolean
        required: false
      - in: query
        name: columns
        description: Names for the columns, in order, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: skip
        description: How many lines at the top are no data, apart from the header.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: skip_footer
        description: How many lines at the end are no data.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: bad_lines
        description: Whether to refuse or skip lines with too few or too many fields,
          or an open quote.
        schema:
          type: string
          enum:
          - refuse
          - skip
        required: false
      - in: query
        name: missing
        description: More spellings of a missing value, separated by commas, such
          as `-200`.
        schema:
          type: string
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1, or a zip's file.
        schema:
          type: string
        required: false
      - in: query
        name: date_format
        description: How dates are written, in strftime notation, such as `%d/%m/%Y`.
        schema:
          type: string
        required: false
      - in: query
        name: zones
        description: What zones' names mean, such as `IST=Asia/Kolkata`, separated
          by commas.
        schema:
          type: string
        required: false
      - in: query
        name: dates
        description: Columns of numbers that are dates, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: numbers
        description: Columns that look like codes but are numbers, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: text
        description: Columns to keep as text, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: charset
        description: The text encoding, if not UTF-8, UTF-16 or Windows-1252.
        schema:
          type: string
        required: false
      - in: header
        name: Idempotency-Key
        description: For 24 hours, a repeat of this request with this key gets the
          first answer.
        schema:
          type: string
      requestBody:
        required: true
        description: A table as JSON, or a file such as CSV, Parquet or xlsx, of any
          Content-Type.
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Table'
            example:
              rows:
              - customer: C09999
                tenure: 3
                contract: monthly
                charge: 70.5
                support_calls: 4
                Churn: 'Yes'
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/TableForm'
    get:
      summary: Read rows back
      tags:
      - datasets
      operationId: read_rows
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Rows'
              example:
                rows:
                - tenure: 3
                  contract: monthly
                  Churn: 'Yes'
            text/csv:
              schema:
                type: string
              example: 'tenure,contract,Churn

                3,monthly,Yes

                41,yearly,No

                '
            application/octet-stream:
              schema:
                type: string
                format: binary
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters:
      - in: query
        name: revision
        description: By default the newest.
        schema:
          type:
          - integer
          - 'null'
          default: null
          minimum: 1
          maximum: 2147483647
        required: false
      - in: query
        name: limit
        description: Only this many of the first rows.
        schema:
          type:
          - integer
          - 'null'
          default: null
          minimum: 1
          maximum: 2147483647
        required: false
      - in: query
        name: format
        schema:
          type: string
          default: json
          enum:
          - json
          - csv
          - parquet
        required: false
  /v1/datasets/{name}/rows/delete:
    post:
      summary: Delete rows
      description: The table has their ids. Earlier revisions keep the rows.
      tags:
      - datasets
      operationId: delete_rows
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Written'
              example:
                name: churn
                revision: 2
                rows: 7043
                bytes: 312004
                id:
                - customer
                columns:
                - name: tenure
                  type: number
                  missing: 0
                warnings:
                - Column 'region' is new, and missing in the earlier rows.
                keep_revisions: 10
                keep_rows: 100000
                created_at: '2027-01-04T09:30:00Z'
                changes:
                  added: 120
                  updated: 3
                  removed: 0
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters:
      - in: query
        name: format
        description: The format, if not the one that the bytes show.
        schema:
          type: string
          enum:
          - csv
          - tsv
          - jsonl
          - json
          - parquet
          - xlsx
          - xls
          - arff
        required: false
      - in: query
        name: separator
        description: What separates fields, as the character or its name. `space`
          means runs of spaces.
        schema:
          type: string
          enum:
          - comma
          - semicolon
          - tab
          - \t
          - pipe
          - space
          - ','
          - ;
          - "\t"
          - '|'
          - ' '
          - ':'
          - '~'
          - ^
        required: false
      - in: query
        name: decimal
        description: The decimal mark.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: header
        description: Whether the first row names the columns.
        schema:
          type: boolean
        required: false
      - in: query
        name: columns
        description: Names for the columns, in order, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: skip
        description: How many lines at the top are no data, apart from the header.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: skip_footer
        description: How many lines at the end are no data.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: bad_lines
        description: Whether to refuse or skip lines with too few or too many fields,
          or an open quote.
        schema:
          type: string
          enum:
          - refuse
          - skip
        required: false
      - in: query
        name: missing
        description: More spellings of a missing value, separated by commas, such
          as `-200`.
        schema:
          type: string
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1, or a zip's file.
        schema:
          type: string
        required: false
      - in: query
        name: date_format
        description: How dates are written, in strftime notation, such as `%d/%m/%Y`.
        schema:
          type: string
        required: false
      - in: query
        name: zones
        description: What zones' names mean, such as `IST=Asia/Kolkata`, separated
          by commas.
        schema:
          type: string
        required: false
      - in: query
        name: dates
        description: Columns of numbers that are dates, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: numbers
        description: Columns that look like codes but are numbers, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: text
        description: Columns to keep as text, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: charset
        description: The text encoding, if not UTF-8, UTF-16 or Windows-1252.
        schema:
          type: string
        required: false
      - in: header
        name: Idempotency-Key
        description: For 24 hours, a repeat of this request with this key gets the
          first answer.
        schema:
          type: string
      requestBody:
        required: true
        description: A table as JSON, or a file such as CSV, Parquet or xlsx, of any
          Content-Type.
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Table'
            example:
              rows:
              - customer: C09999
                tenure: 3
                contract: monthly
                charge: 70.5
                support_calls: 4
                Churn: 'Yes'
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/TableForm'
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/datasets/{name}/erase:
    post:
      summary: Erase rows from every revision
      description: Retrains each model whose champion learnt them. Answers 202 while
        such a job is unfinished.
      tags:
      - erasure
      operationId: erase_rows
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Erased'
              example:
                name: churn
                revision: 2
                rows: 7043
                bytes: 312004
                id:
                - customer
                columns:
                - name: tenure
                  type: number
                  missing: 0
                warnings:
                - Column 'region' is new, and missing in the earlier rows.
                keep_revisions: 10
                keep_rows: 100000
                created_at: '2027-01-04T09:30:00Z'
                changes:
                  added: 120
                  updated: 3
                  removed: 0
                erased: 2
                erased_captured: 1
                jobs:
                - id: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                  model: churn
                  dataset: churn
                  kind: train
                  state: succeeded
                  trigger: request
                  progress: 1.0
                  attempts: 1
                  created_at: '2027-01-04T09:30:00Z'
                  started_at: '2027-01-04T09:30:00Z'
                  finished_at: '2027-01-04T09:30:00Z'
                  error:
                    code: time_limit
                    detail: The job ran past its time_limit of 600 s.
                  result: &id001
                    version: 3
                    promoted: true
                    reason: The model had no champion.
                    metrics:
                      'on': holdout
                      rows: 704
                      accuracy: 0.81
                      baseline:
                        accuracy: 0.73
                    warnings: []
                versions:
                - model: churn
                  version: 3
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Erased'
              example:
                name: churn
                revision: 2
                rows: 7043
                bytes: 312004
                id:
                - customer
                columns:
                - name: tenure
                  type: number
                  missing: 0
                warnings:
                - Column 'region' is new, and missing in the earlier rows.
                keep_revisions: 10
                keep_rows: 100000
                created_at: '2027-01-04T09:30:00Z'
                changes:
                  added: 120
                  updated: 3
                  removed: 0
                erased: 2
                erased_captured: 1
                jobs:
                - id: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                  model: churn
                  dataset: churn
                  kind: train
                  state: succeeded
                  trigger: request
                  progress: 1.0
                  attempts: 1
                  created_at: '2027-01-04T09:30:00Z'
                  started_at: '2027-01-04T09:30:00Z'
                  finished_at: '2027-01-04T09:30:00Z'
                  error:
                    code: time_limit
                    detail: The job ran past its time_limit of 600 s.
                  result: *id001
                versions:
                - model: churn
                  version: 3
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters:
      - in: query
        name: wait
        description: Seconds to wait for the end, capped at 55.
        schema:
          type: number
          default: 0.0
          minimum: 0.0
        required: false
      - in: header
        name: Idempotency-Key
        description: For 24 hours, a repeat of this request with this key gets the
          first answer.
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Erasure'
            example:
              column: customer
              values:
              - 7590-VHVEG
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/datasets/{name}/source:
    put:
      summary: Set a dataset's source
      description: Creates the dataset if need be. The first pull is at the first
        tick, or on `sync`.
      tags:
      - sources
      operationId: set_source
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetSource'
              example:
                dataset: churn
                connection: shop
                query: select * from customers
                every: 15m
                cron: 30 2 * * *
                timezone: UTC
                id:
                - customer
                cursor: updated_at
                time_limit: 600.0
                next_run_at: '2027-01-04T09:30:00Z'
                last_run:
                  at: '2027-01-04T09:30:00Z'
                  outcome: succeeded
                  job: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                  reason: The query gave no rows.
                  changes:
                    added: 12
                    updated: 3
                    removed: 0
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: admin
      parameters: []
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SourceRequest'
            example:
              connection: shop
              query: select * from customers
              every: 15m
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    get:
      summary: Describe a dataset's source
      tags:
      - sources
      operationId: describe_source
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetSource'
              example:
                dataset: churn
                connection: shop
                query: select * from customers
                every: 15m
                cron: 30 2 * * *
                timezone: UTC
                id:
                - customer
                cursor: updated_at
                time_limit: 600.0
                next_run_at: '2027-01-04T09:30:00Z'
                last_run:
                  at: '2027-01-04T09:30:00Z'
                  outcome: succeeded
                  job: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                  reason: The query gave no rows.
                  changes:
                    added: 12
                    updated: 3
                    removed: 0
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters: []
    delete:
      summary: Delete a dataset's source, and keep its rows
      tags:
      - sources
      operationId: delete_source
      responses:
        '204':
          description: No Content
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: admin
      parameters: []
  /v1/datasets/{name}/sync:
    post:
      summary: Pull from the source now
      description: 'Answers with the job: 200 if it ended within `wait`, and otherwise
        202.'
      tags:
      - sources
      operationId: sync_dataset
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PullJob'
              example:
                id: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                model: churn
                dataset: churn
                kind: train
                state: succeeded
                trigger: request
                progress: 1.0
                attempts: 1
                created_at: '2027-01-04T09:30:00Z'
                started_at: '2027-01-04T09:30:00Z'
                finished_at: '2027-01-04T09:30:00Z'
                error:
                  code: time_limit
                  detail: The job ran past its time_limit of 600 s.
                result:
                  revision: 7
                  rows: 7043
                  changes:
                    added: 12
                    updated: 3
                    removed: 0
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PullJob'
              example:
                id: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                model: churn
                dataset: churn
                kind: train
                state: succeeded
                trigger: request
                progress: 1.0
                attempts: 1
                created_at: '2027-01-04T09:30:00Z'
                started_at: '2027-01-04T09:30:00Z'
                finished_at: '2027-01-04T09:30:00Z'
                error:
                  code: time_limit
                  detail: The job ran past its time_limit of 600 s.
                result:
                  revision: 7
                  rows: 7043
                  changes:
                    added: 12
                    updated: 3
                    removed: 0
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/JobProblem'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters:
      - in: query
        name: wait
        description: Seconds to wait for the end, capped at 55.
        schema:
          type: number
          default: 0.0
          minimum: 0.0
        required: false
      - in: query
        name: require
        description: Any other outcome by the end of `wait` is a 409.
        schema:
          type:
          - string
          - 'null'
          default: null
          enum:
          - succeeded
          - null
        required: false
      - in: query
        name: reshape
        description: Pull all rows, and take whatever columns the query now has.
        schema:
          type: boolean
          default: false
        required: false
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/train:
    post:
      summary: Train a version
      description: Creates the model if need be. Answers 200 if the job ended within
        `wait`, and otherwise 202.
      tags:
      - training
      operationId: train_model
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TrainingJob'
              example:
                id: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                model: churn
                dataset: churn
                kind: train
                state: succeeded
                trigger: request
                progress: 1.0
                attempts: 1
                created_at: '2027-01-04T09:30:00Z'
                started_at: '2027-01-04T09:30:00Z'
                finished_at: '2027-01-04T09:30:00Z'
                error:
                  code: time_limit
                  detail: The job ran past its time_limit of 600 s.
                result:
                  version: 3
                  promoted: true
                  reason: The model had no champion.
                  metrics:
                    'on': holdout
                    rows: 704
                    accuracy: 0.81
                    baseline:
                      accuracy: 0.73
                  warnings:
                  - 12 rows have no target, and were left out.
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TrainingJob'
              example:
                id: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                model: churn
                dataset: churn
                kind: train
                state: succeeded
                trigger: request
                progress: 1.0
                attempts: 1
                created_at: '2027-01-04T09:30:00Z'
                started_at: '2027-01-04T09:30:00Z'
                finished_at: '2027-01-04T09:30:00Z'
                error:
                  code: time_limit
                  detail: The job ran past its time_limit of 600 s.
                result:
                  version: 3
                  promoted: true
                  reason: The model had no champion.
                  metrics:
                    'on': holdout
                    rows: 704
                    accuracy: 0.81
                    baseline:
                      accuracy: 0.73
                  warnings:
                  - 12 rows have no target, and were left out.
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/JobProblem'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters:
      - in: query
        name: wait
        description: Seconds to wait for the end, capped at 55.
        schema:
          type: number
          default: 0.0
          minimum: 0.0
        required: false
      - in: query
        name: require
        description: Any other outcome by the end of `wait` is a 409.
        schema:
          type:
          - string
          - 'null'
          default: null
          enum:
          - succeeded
          - promoted
          - null
        required: false
      - in: header
        name: Idempotency-Key
        description: For 24 hours, a repeat of this request with this key gets the
          first answer.
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SpecRequest'
            example:
              dataset: churn
              target: Churn
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/retrain:
    post:
      summary: Repeat the champion's spec on the newest rows
      tags:
      - training
      operationId: retrain_model
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TrainingJob'
              example:
                id: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                model: churn
                dataset: churn
                kind: train
                state: succeeded
                trigger: request
                progress: 1.0
                attempts: 1
                created_at: '2027-01-04T09:30:00Z'
                started_at: '2027-01-04T09:30:00Z'
                finished_at: '2027-01-04T09:30:00Z'
                error:
                  code: time_limit
                  detail: The job ran past its time_limit of 600 s.
                result:
                  version: 3
                  promoted: true
                  reason: The model had no champion.
                  metrics:
                    'on': holdout
                    rows: 704
                    accuracy: 0.81
                    baseline:
                      accuracy: 0.73
                  warnings:
                  - 12 rows have no target, and were left out.
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TrainingJob'
              example:
                id: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                model: churn
                dataset: churn
                kind: train
                state: succeeded
                trigger: request
                progress: 1.0
                attempts: 1
                created_at: '2027-01-04T09:30:00Z'
                started_at: '2027-01-04T09:30:00Z'
                finished_at: '2027-01-04T09:30:00Z'
                error:
                  code: time_limit
                  detail: The job ran past its time_limit of 600 s.
                result:
                  version: 3
                  promoted: true
                  reason: The model had no champion.
                  metrics:
                    'on': holdout
                    rows: 704
                    accuracy: 0.81
                    baseline:
                      accuracy: 0.73
                  warnings:
                  - 12 rows have no target, and were left out.
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/JobProblem'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters:
      - in: query
        name: wait
        description: Seconds to wait for the end, capped at 55.
        schema:
          type: number
          default: 0.0
          minimum: 0.0
        required: false
      - in: query
        name: require
        description: Any other outcome by the end of `wait` is a 409.
        schema:
          type:
          - string
          - 'null'
          default: null
          enum:
          - succeeded
          - promoted
          - null
        required: false
      - in: header
        name: Idempotency-Key
        description: For 24 hours, a repeat of this request with this key gets the
          first answer.
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Retrain'
            example:
              window: 4000
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/jobs:
    get:
      summary: List jobs
      tags:
      - training
      operationId: list_jobs
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobPage'
              example:
                items:
                - id: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                  model: churn
                  dataset: churn
                  kind: train
                  state: succeeded
                  trigger: request
                  progress: 1.0
                  attempts: 1
                  created_at: '2027-01-04T09:30:00Z'
                  started_at: '2027-01-04T09:30:00Z'
                  finished_at: '2027-01-04T09:30:00Z'
                  error:
                    code: time_limit
                    detail: The job ran past its time_limit of 600 s.
                  result:
                    version: 3
                    promoted: true
                    reason: The model had no champion.
                    metrics:
                      'on': holdout
                      rows: 704
                      accuracy: 0.81
                      baseline:
                        accuracy: 0.73
                    warnings: []
                next: '17'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters:
      - in: query
        name: limit
        description: How many items, at most.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type:
          - integer
          - 'null'
          default: null
          minimum: 1
          maximum: 9223372036854775807
        required: false
      - in: query
        name: model
        description: Only this model's jobs.
        schema:
          type:
          - string
          - 'null'
          default: null
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
        required: false
      - in: query
        name: state
        schema:
          type:
          - string
          - 'null'
          default: null
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          - null
        required: false
  /v1/jobs/{job}:
    get:
      summary: Describe a job, or wait for its end
      tags:
      - training
      operationId: describe_job
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
              example:
                id: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                model: churn
                dataset: churn
                kind: train
                state: succeeded
                trigger: request
                progress: 1.0
                attempts: 1
                created_at: '2027-01-04T09:30:00Z'
                started_at: '2027-01-04T09:30:00Z'
                finished_at: '2027-01-04T09:30:00Z'
                error:
                  code: time_limit
                  detail: The job ran past its time_limit of 600 s.
                result:
                  version: 3
                  promoted: true
                  reason: The model had no champion.
                  metrics:
                    'on': holdout
                    rows: 704
                    accuracy: 0.81
                    baseline:
                      accuracy: 0.73
                  warnings: []
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/JobProblem'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters:
      - in: query
        name: wait
        description: Seconds to wait for the end, capped at 55.
        schema:
          type: number
          default: 0.0
          minimum: 0.0
        required: false
      - in: query
        name: require
        description: Any other outcome by the end of `wait` is a 409.
        schema:
          type:
          - string
          - 'null'
          default: null
          enum:
          - succeeded
          - promoted
          - null
        required: false
    parameters:
    - in: path
      name: job
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/jobs/{job}/cancel:
    post:
      summary: Cancel a job
      tags:
      - training
      operationId: cancel_job
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
              example:
                id: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                model: churn
                dataset: churn
                kind: train
                state: succeeded
                trigger: request
                progress: 1.0
                attempts: 1
                created_at: '2027-01-04T09:30:00Z'
                started_at: '2027-01-04T09:30:00Z'
                finished_at: '2027-01-04T09:30:00Z'
                error:
                  code: time_limit
                  detail: The job ran past its time_limit of 600 s.
                result:
                  version: 3
                  promoted: true
                  reason: The model had no champion.
                  metrics:
                    'on': holdout
                    rows: 704
                    accuracy: 0.81
                    baseline:
                      accuracy: 0.73
                  warnings: []
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters: []
    parameters:
    - in: path
      name: job
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/predict:
    post:
      summary: Predict for one row or a whole table
      description: 'A single JSON object is one row. `Accept: text/csv` gets the answer
        as CSV, and

        `Accept: application/vnd.spanfit.columns+json` gets those columns as lists,
        under `columns`.'
      tags:
      - predictions
      operationId: predict
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Predictions'
              example:
                model: churn
                version: 3
                predictions:
                - 'Yes'
                classes:
                - 'No'
                - 'Yes'
                probabilities:
                - - 0.2
                  - 0.8
                quantiles:
                - - 41.5
                  - 78.2
                rows:
                - 17
                matched:
                - true
                reasons:
                - - feature: contract
                    value: monthly
                    effect: 1.2
                base: -1.1
                kept:
                  id:
                  - 17
                warnings:
                - 'Unseen or rare categories were treated as missing: ''daily'' in
                  ''contract''.'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: predict
      parameters:
      - in: query
        name: format
        description: The format, if not the one that the bytes show.
        schema:
          type: string
          enum:
          - csv
          - tsv
          - jsonl
          - json
          - parquet
          - xlsx
          - xls
          - arff
        required: false
      - in: query
        name: separator
        description: What separates fields, as the character or its name. `space`
          means runs of spaces.
        schema:
          type: string
          enum:
          - comma
          - semicolon
          - tab
          - \t
          - pipe
          - space
          - ','
          - ;
          - "\t"
          - '|'
          - ' '
          - ':'
          - '~'
          - ^
        required: false
      - in: query
        name: decimal
        description: The decimal mark.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: header
        description: Whether the first row names the columns.
        schema:
          type: boolean
        required: false
      - in: query
        name: columns
        description: Names for the columns, in order, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: skip
        description: How many lines at the top are no data, apart from the header.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: skip_footer
        description: How many lines at the end are no data.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: bad_lines
        description: Whether to refuse or skip lines with too few or too many fields,
          or an open quote.
        schema:
          type: string
          enum:
          - refuse
          - skip
        required: false
      - in: query
        name: missing
        description: More spellings of a missing value, separated by commas, such
          as `-200`.
        schema:
          type: string
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1, or a zip's file.
        schema:
          type: string
        required: false
      - in: query
        name: date_format
        description: How dates are written, in strftime notation, such as `%d/%m/%Y`.
        schema:
          type: string
        required: false
      - in: query
        name: zones
        description: What zones' names mean, such as `IST=Asia/Kolkata`, separated
          by commas.
        schema:
          type: string
        required: false
      - in: query
        name: dates
        description: Columns of numbers that are dates, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: numbers
        description: Columns that look like codes but are numbers, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: text
        description: Columns to keep as text, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: charset
        description: The text encoding, if not UTF-8, UTF-16 or Windows-1252.
        schema:
          type: string
        required: false
      - in: query
        name: threshold
        description: The probability from which the second of two classes is chosen.
          By default the version's.
        schema:
          type: number
          minimum: 0.0
          maximum: 1.0
        required: false
      - in: query
        name: explain
        description: How many reasons to give for each row, or `all`.
        schema:
          type: string
          pattern: ^(all|[1-9][0-9]{0,4})$
        required: false
      - in: query
        name: quantiles
        description: 'For a regression: levels from 0.01 to 0.99, as in `0.1,0.9`.'
        schema:
          type: string
        required: false
      - in: query
        name: top
        description: 'Only so many rows: those with the highest value, or probability
          of the positive class.'
        schema:
          type: integer
          minimum: 1
          maximum: 5000000
        required: false
      - in: query
        name: version
        description: A number, an alias or `latest`.
        schema:
          type: string
          default: champion
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
        required: false
      - in: query
        name: probabilities
        description: False leaves the probabilities out.
        schema:
          type: boolean
          default: true
        required: false
      - in: query
        name: keep
        description: Columns to echo, separated by commas.
        schema:
          type: string
        required: false
      requestBody:
        required: true
        description: A table as JSON, or a file such as CSV, Parquet or xlsx, of any
          Content-Type.
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Table'
            example:
              rows:
              - customer: C09999
                tenure: 3
                contract: monthly
                charge: 70.5
                support_calls: 4
                Churn: 'Yes'
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/TableForm'
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models:
    get:
      summary: List models
      tags:
      - models
      operationId: list_models
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelPage'
              example:
                items:
                - name: churn
                  aliases:
                    champion: 3
                  canaries:
                    champion:
                      version: 4
                      share: 0.1
                  description: Who leaves within a month
                  tags:
                    team: growth
                  bytes: 481220
                  last_data_at: '2027-01-04T09:30:00Z'
                  keep_versions: 20
                  created_at: '2027-01-04T09:30:00Z'
                next: '17'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters:
      - in: query
        name: limit
        description: How many items, at most.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type:
          - integer
          - 'null'
          default: null
          minimum: 1
          maximum: 9223372036854775807
        required: false
      - in: query
        name: tag
        description: A key, or `key=value`.
        schema:
          type:
          - string
          - 'null'
          default: null
        required: false
  /v1/models/{name}:
    get:
      summary: Describe a model
      tags:
      - models
      operationId: describe_model
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
              example:
                name: churn
                aliases:
                  champion: 3
                canaries:
                  champion:
                    version: 4
                    share: 0.1
                description: Who leaves within a month
                tags:
                  team: growth
                bytes: 481220
                last_data_at: '2027-01-04T09:30:00Z'
                keep_versions: 20
                created_at: '2027-01-04T09:30:00Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters: []
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    patch:
      summary: Change a model's description, tags or retention
      tags:
      - models
      operationId: change_model
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
              example:
                name: churn
                aliases:
                  champion: 3
                canaries:
                  champion:
                    version: 4
                    share: 0.1
                description: Who leaves within a month
                tags:
                  team: growth
                bytes: 481220
                last_data_at: '2027-01-04T09:30:00Z'
                keep_versions: 20
                created_at: '2027-01-04T09:30:00Z'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters: []
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ModelChanges'
            example:
              tags:
                team: growth
              keep_versions: 20
    delete:
      summary: Delete a model
      description: Its versions, history, schedule and captured rows go with it. Unfinished
        jobs are cancelled.
      tags:
      - models
      operationId: delete_model
      responses:
        '204':
          description: No Content
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters: []
  /v1/models/{name}/aliases/{alias}:
    put:
      summary: Point an alias at a version
      description: 'When the call returns, every process serves that version under
        the alias. A `canary` takes a

        share of its requests, until the alias is set again, promoted or rolled back.'
      tags:
      - models
      operationId: set_alias
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Assignment'
              example:
                alias: champion
                version: 3
                previous: 7
                actor: deploy
                reason: Returned to the champion before.
                model: churn
                canary:
                  version: 4
                  share: 0.1
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters: []
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AliasTarget'
            example:
              version: 1
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    - in: path
      name: alias
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    delete:
      summary: Delete an alias
      tags:
      - models
      operationId: delete_alias
      responses:
        '204':
          description: No Content
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters: []
  /v1/models/{name}/rollback:
    post:
      summary: Return `champion` to the version that it held before
      description: Repeated, it keeps going back, unless it names the `version`.
      tags:
      - models
      operationId: roll_back
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Move'
              example:
                alias: champion
                version: 3
                previous: 7
                actor: deploy
                reason: Returned to the champion before.
                model: churn
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters: []
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Rollback'
            example: {}
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/history:
    get:
      summary: List alias moves and gate decisions
      tags:
      - models
      operationId: list_history
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HistoryEntryPage'
              example:
                items:
                - alias: champion
                  version: 3
                  previous: 7
                  actor: deploy
                  reason: Returned to the champion before.
                  at: '2027-01-04T09:30:00Z'
                  action: rolled_back
                next: '17'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters:
      - in: query
        name: limit
        description: How many items, at most.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type:
          - integer
          - 'null'
          default: null
          minimum: 1
          maximum: 9223372036854775807
        required: false
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/versions:
    get:
      summary: List a model's versions
      tags:
      - versions
      operationId: list_versions
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VersionPage'
              example:
                items:
                - model: churn
                  version: 3
                  aliases:
                  - champion
                  parent: 2
                  dataset:
                    name: churn
                    revision: 2
                  holds_erased_rows: false
                  gate:
                    promoted: true
                    reason: It beats the champion.
                    passed: true
                  job: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                  bytes: 160406
                  sha256: 9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c
                  description: ''
                  tags:
                    ticket: '42'
                  created_at: '2027-01-04T09:30:00Z'
                  algorithm: auto
                  task: classification
                  mode: refresh
                  mode_reason: The hidden layers still fit.
                  spec:
                    dataset: churn
                    target: Churn
                    holdout: 0.1
                  requested_spec:
                    dataset: churn
                    target: Churn
                  targets:
                  - Churn
                  features:
                  - tenure
                  - region
                  optional:
                  - region
                  types:
                    tenure: number
                    region: category
                  ignored:
                  - name: id
                    code: row_number
                    reason: 'identifier: it numbers the rows'
                  classes:
                  - 'No'
                  - 'Yes'
                  positive: 'Yes'
                  threshold: 0.048
                  metrics:
                    'on': holdout
                    rows: 704
                    accuracy: 0.81
                    baseline:
                      accuracy: 0.73
                  training:
                    seconds: 0.04
                    rows: 6339
                    unlabelled_rows: 12
                    truth_table: false
                    epochs: 0
                    steps: 1
                    hidden_units: 55
                    stopped_by: monitor
                    history: []
                  warnings:
                  - 12 rows have no target, and were left out.
                  libraries:
                    numpy: 2.4.6
                  set_aside: []
                next: '17'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters:
      - in: query
        name: limit
        description: How many items, at most.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type:
          - integer
          - 'null'
          default: null
          minimum: 1
          maximum: 9223372036854775807
        required: false
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/versions/{ref}:
    get:
      summary: Describe a version
      tags:
      - versions
      operationId: describe_version
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Version'
              example:
                model: churn
                version: 3
                aliases:
                - champion
                parent: 2
                dataset:
                  name: churn
                  revision: 2
                holds_erased_rows: false
                gate:
                  promoted: true
                  reason: It beats the champion.
                  passed: true
                job: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                bytes: 160406
                sha256: 9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c
                description: ''
                tags:
                  ticket: '42'
                created_at: '2027-01-04T09:30:00Z'
                algorithm: auto
                task: classification
                mode: refresh
                mode_reason: The hidden layers still fit.
                spec:
                  dataset: churn
                  target: Churn
                  holdout: 0.1
                requested_spec:
                  dataset: churn
                  target: Churn
                targets:
                - Churn
                features:
                - tenure
                - region
                optional:
                - region
                types:
                  tenure: number
                  region: category
                ignored:
                - name: id
                  code: row_number
                  reason: 'identifier: it numbers the rows'
                classes:
                - 'No'
                - 'Yes'
                positive: 'Yes'
                threshold: 0.048
                metrics:
                  'on': holdout
                  rows: 704
                  accuracy: 0.81
                  baseline:
                    accuracy: 0.73
                training:
                  seconds: 0.04
                  rows: 6339
                  unlabelled_rows: 12
                  truth_table: false
                  epochs: 0
                  steps: 1
                  hidden_units: 55
                  stopped_by: monitor
                  history: []
                warnings:
                - 12 rows have no target, and were left out.
                libraries:
                  numpy: 2.4.6
                set_aside: []
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters: []
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    - in: path
      name: ref
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    patch:
      summary: Change a version's description or tags
      tags:
      - versions
      operationId: change_version
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Version'
              example:
                model: churn
                version: 3
                aliases:
                - champion
                parent: 2
                dataset:
                  name: churn
                  revision: 2
                holds_erased_rows: false
                gate:
                  promoted: true
                  reason: It beats the champion.
                  passed: true
                job: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                bytes: 160406
                sha256: 9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c
                description: ''
                tags:
                  ticket: '42'
                created_at: '2027-01-04T09:30:00Z'
                algorithm: auto
                task: classification
                mode: refresh
                mode_reason: The hidden layers still fit.
                spec:
                  dataset: churn
                  target: Churn
                  holdout: 0.1
                requested_spec:
                  dataset: churn
                  target: Churn
                targets:
                - Churn
                features:
                - tenure
                - region
                optional:
                - region
                types:
                  tenure: number
                  region: category
                ignored:
                - name: id
                  code: row_number
                  reason: 'identifier: it numbers the rows'
                classes:
                - 'No'
                - 'Yes'
                positive: 'Yes'
                threshold: 0.048
                metrics:
                  'on': holdout
                  rows: 704
                  accuracy: 0.81
                  baseline:
                    accuracy: 0.73
                training:
                  seconds: 0.04
                  rows: 6339
                  unlabelled_rows: 12
                  truth_table: false
                  epochs: 0
                  steps: 1
                  hidden_units: 55
                  stopped_by: monitor
                  history: []
                warnings:
                - 12 rows have no target, and were left out.
                libraries:
                  numpy: 2.4.6
                set_aside: []
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters: []
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Labels'
            example:
              description: Before the price change
    delete:
      summary: Delete a version that no alias names
      tags:
      - versions
      operationId: delete_version
      responses:
        '204':
          description: No Content
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters: []
  /v1/models/{name}/versions/{ref}/weights:
    get:
      summary: Export a version's weights
      tags:
      - versions
      operationId: export_weights
      responses:
        '200':
          description: OK
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
            application/json:
              schema:
                $ref: '#/components/schemas/Weights'
              example:
                tensors:
                  hidden:
                  - - -1
                    - 1
                    - 0
                  - - 1
                    - -1
                    - 0
                  output:
                  - - 1
                  - - 1
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters:
      - in: query
        name: format
        schema:
          type: string
          default: safetensors
          enum:
          - safetensors
          - json
          - onnx
        required: false
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    - in: path
      name: ref
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/evaluate:
    post:
      summary: Score a version on a labelled table
      tags:
      - monitoring
      operationId: evaluate_version
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Evaluation'
              example:
                model: churn
                version: 3
                metrics:
                  'on': holdout
                  rows: 704
                  accuracy: 0.81
                  baseline:
                    accuracy: 0.73
                warnings:
                - Column 'contract' has categories that the version never saw.
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters:
      - in: query
        name: format
        description: The format, if not the one that the bytes show.
        schema:
          type: string
          enum:
          - csv
          - tsv
          - jsonl
          - json
          - parquet
          - xlsx
          - xls
          - arff
        required: false
      - in: query
        name: separator
        description: What separates fields, as the character or its name. `space`
          means runs of spaces.
        schema:
          type: string
          enum:
          - comma
          - semicolon
          - tab
          - \t
          - pipe
          - space
          - ','
          - ;
          - "\t"
          - '|'
          - ' '
          - ':'
          - '~'
          - ^
        required: false
      - in: query
        name: decimal
        description: The decimal mark.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: header
        description: Whether the first row names the columns.
        schema:
          type: boolean
        required: false
      - in: query
        name: columns
        description: Names for the columns, in order, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: skip
        description: How many lines at the top are no data, apart from the header.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: skip_footer
        description: How many lines at the end are no data.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: bad_lines
        description: Whether to refuse or skip lines with too few or too many fields,
          or an open quote.
        schema:
          type: string
          enum:
          - refuse
          - skip
        required: false
      - in: query
        name: missing
        description: More spellings of a missing value, separated by commas, such
          as `-200`.
        schema:
          type: string
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1, or a zip's file.
        schema:
          type: string
        required: false
      - in: query
        name: date_format
        description: How dates are written, in strftime notation, such as `%d/%m/%Y`.
        schema:
          type: string
        required: false
      - in: query
        name: zones
        description: What zones' names mean, such as `IST=Asia/Kolkata`, separated
          by commas.
        schema:
          type: string
        required: false
      - in: query
        name: dates
        description: Columns of numbers that are dates, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: numbers
        description: Columns that look like codes but are numbers, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: text
        description: Columns to keep as text, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: charset
        description: The text encoding, if not UTF-8, UTF-16 or Windows-1252.
        schema:
          type: string
        required: false
      - in: query
        name: threshold
        description: The probability from which the second of two classes is chosen.
          By default the version's.
        schema:
          type: number
          minimum: 0.0
          maximum: 1.0
        required: false
      - in: query
        name: version
        description: A number, an alias or `latest`.
        schema:
          type: string
          default: champion
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
        required: false
      requestBody:
        required: true
        description: A table as JSON, or a file such as CSV, Parquet or xlsx, of any
          Content-Type.
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Table'
            example:
              rows:
              - customer: C09999
                tenure: 3
                contract: monthly
                charge: 70.5
                support_calls: 4
                Churn: 'Yes'
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/TableForm'
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/drift:
    get:
      summary: Measure drift on the rows that arrived since a version trained
      tags:
      - monitoring
      operationId: measure_drift
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DriftReport'
              example:
                model: churn
                version: 3
                'on': dataset
                revision: 9
                rows: 1200
                drifted: true
                reason: On 1,200 new rows, the values of 'tenure' have shifted.
                degraded: false
                gradual: false
                metrics:
                  'on': holdout
                  rows: 704
                  accuracy: 0.81
                  baseline:
                    accuracy: 0.73
                features:
                - name: tenure
                  shift: 0.31
                  p_value: 0.001
                  drifted: true
                  missing:
                    before: 0.01
                    now: 0.2
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters:
      - in: query
        name: version
        description: A number, an alias or `latest`.
        schema:
          type: string
          default: champion
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
        required: false
      - in: query
        name: 'on'
        description: Which rows to judge. By default the captured ones, if capture
          is on and has new rows.
        schema:
          type:
          - string
          - 'null'
          default: null
          enum:
          - captured
          - dataset
          - null
        required: false
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/versions/{ref}/importance:
    get:
      summary: Measure which features matter to a version
      tags:
      - monitoring
      operationId: measure_importance
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Importance'
              example:
                model: churn
                version: 3
                features:
                - name: contract
                  importance: 0.42
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters: []
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    - in: path
      name: ref
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/capture:
    put:
      summary: Capture a model's requests
      description: Each predicted row that has the id is stored with its time, its
        version and its answer.
      tags:
      - traffic
      operationId: start_capture
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Capture'
              example:
                model: churn
                id: customer
                keep: 90d
                sample: 1.0
                learn: true
                rows: 120400
                waiting_outcomes: 12
                bytes: 4810220
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters: []
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CaptureSettings'
            example:
              id: customer
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    get:
      summary: Describe a model's capture
      tags:
      - traffic
      operationId: describe_capture
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Capture'
              example:
                model: churn
                id: customer
                keep: 90d
                sample: 1.0
                learn: true
                rows: 120400
                waiting_outcomes: 12
                bytes: 4810220
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters: []
    delete:
      summary: Stop capturing
      description: The rows stay until they expire, and still take outcomes.
      tags:
      - traffic
      operationId: stop_capture
      responses:
        '204':
          description: No Content
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters:
      - in: query
        name: forget
        description: Also delete the rows and their outcomes.
        schema:
          type: boolean
          default: false
        required: false
  /v1/models/{name}/capture/rows:
    get:
      summary: Read the newest captured rows
      tags:
      - traffic
      operationId: read_captured_rows
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CapturedRows'
              example:
                rows:
                - id: 7590-VHVEG
                  at: '2027-01-04T09:30:00Z'
                  version: 3
                  row:
                    tenure: 3
                    contract: monthly
                  prediction: 'Yes'
                  probabilities:
                  - 0.2
                  outcome: 'No'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters:
      - in: query
        name: limit
        description: This many of the newest.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 10000
        required: false
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/outcomes:
    post:
      summary: Tell how predictions turned out
      description: 'The table has the capture''s id and the target. Sending an outcome
        again changes nothing, and

        sending another corrects it.'
      tags:
      - traffic
      operationId: post_outcomes
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Joined'
              example:
                model: churn
                matched: 980
                unmatched: 20
                learnt: 975
                warnings:
                - 3 rows have no target, and were left out.
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters:
      - in: query
        name: format
        description: The format, if not the one that the bytes show.
        schema:
          type: string
          enum:
          - csv
          - tsv
          - jsonl
          - json
          - parquet
          - xlsx
          - xls
          - arff
        required: false
      - in: query
        name: separator
        description: What separates fields, as the character or its name. `space`
          means runs of spaces.
        schema:
          type: string
          enum:
          - comma
          - semicolon
          - tab
          - \t
          - pipe
          - space
          - ','
          - ;
          - "\t"
          - '|'
          - ' '
          - ':'
          - '~'
          - ^
        required: false
      - in: query
        name: decimal
        description: The decimal mark.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: header
        description: Whether the first row names the columns.
        schema:
          type: boolean
        required: false
      - in: query
        name: columns
        description: Names for the columns, in order, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: skip
        description: How many lines at the top are no data, apart from the header.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: skip_footer
        description: How many lines at the end are no data.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: bad_lines
        description: Whether to refuse or skip lines with too few or too many fields,
          or an open quote.
        schema:
          type: string
          enum:
          - refuse
          - skip
        required: false
      - in: query
        name: missing
        description: More spellings of a missing value, separated by commas, such
          as `-200`.
        schema:
          type: string
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1, or a zip's file.
        schema:
          type: string
        required: false
      - in: query
        name: date_format
        description: How dates are written, in strftime notation, such as `%d/%m/%Y`.
        schema:
          type: string
        required: false
      - in: query
        name: zones
        description: What zones' names mean, such as `IST=Asia/Kolkata`, separated
          by commas.
        schema:
          type: string
        required: false
      - in: query
        name: dates
        description: Columns of numbers that are dates, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: numbers
        description: Columns that look like codes but are numbers, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: text
        description: Columns to keep as text, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: charset
        description: The text encoding, if not UTF-8, UTF-16 or Windows-1252.
        schema:
          type: string
        required: false
      requestBody:
        required: true
        description: A table as JSON, or a file such as CSV, Parquet or xlsx, of any
          Content-Type.
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Table'
            example:
              rows:
              - customer: C09999
                tenure: 3
                contract: monthly
                charge: 70.5
                support_calls: 4
                Churn: 'Yes'
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/TableForm'
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/performance:
    get:
      summary: Score served predictions against their outcomes
      tags:
      - traffic
      operationId: measure_performance
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PerformancePage'
              example:
                items:
                - period: '2027-01-04'
                  version: 3
                  predictions: 1200
                  outcomes: 704
                  metrics:
                    'on': holdout
                    rows: 704
                    accuracy: 0.81
                    baseline:
                      accuracy: 0.73
                next: '17'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters:
      - in: query
        name: limit
        description: How many items, at most.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type:
          - integer
          - 'null'
          default: null
          minimum: 1
          maximum: 9223372036854775807
        required: false
      - in: query
        name: by
        description: Each version has its own line in each period.
        schema:
          type: string
          default: day
          enum:
          - day
          - week
          - version
        required: false
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/compare:
    post:
      summary: Compare two versions on the same rows
      description: On a labelled table, or without one on the captured rows that neither
        has learnt.
      tags:
      - traffic
      operationId: compare_versions
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Comparison'
              example:
                model: churn
                versions:
                - 3
                metric: log_loss
                rows: 2400
                scores:
                  '3': 0.431
                  '4': 0.412
                difference: -0.019
                low: -0.027
                high: -0.011
                better: 4
                warnings:
                - Repeated column names got _2, _3 and so on.
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters:
      - in: query
        name: format
        description: The format, if not the one that the bytes show.
        schema:
          type: string
          enum:
          - csv
          - tsv
          - jsonl
          - json
          - parquet
          - xlsx
          - xls
          - arff
        required: false
      - in: query
        name: separator
        description: What separates fields, as the character or its name. `space`
          means runs of spaces.
        schema:
          type: string
          enum:
          - comma
          - semicolon
          - tab
          - \t
          - pipe
          - space
          - ','
          - ;
          - "\t"
          - '|'
          - ' '
          - ':'
          - '~'
          - ^
        required: false
      - in: query
        name: decimal
        description: The decimal mark.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: header
        description: Whether the first row names the columns.
        schema:
          type: boolean
        required: false
      - in: query
        name: columns
        description: Names for the columns, in order, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: skip
        description: How many lines at the top are no data, apart from the header.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: skip_footer
        description: How many lines at the end are no data.
        schema:
          type: integer
          minimum: 0
          maximum: 1000
        required: false
      - in: query
        name: bad_lines
        description: Whether to refuse or skip lines with too few or too many fields,
          or an open quote.
        schema:
          type: string
          enum:
          - refuse
          - skip
        required: false
      - in: query
        name: missing
        description: More spellings of a missing value, separated by commas, such
          as `-200`.
        schema:
          type: string
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1, or a zip's file.
        schema:
          type: string
        required: false
      - in: query
        name: date_format
        description: How dates are written, in strftime notation, such as `%d/%m/%Y`.
        schema:
          type: string
        required: false
      - in: query
        name: zones
        description: What zones' names mean, such as `IST=Asia/Kolkata`, separated
          by commas.
        schema:
          type: string
        required: false
      - in: query
        name: dates
        description: Columns of numbers that are dates, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: numbers
        description: Columns that look like codes but are numbers, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: text
        description: Columns to keep as text, separated by commas.
        schema:
          type: string
        required: false
      - in: query
        name: charset
        description: The text encoding, if not UTF-8, UTF-16 or Windows-1252.
        schema:
          type: string
        required: false
      - in: query
        name: versions
        description: Two refs, separated by a comma.
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63},[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
          example: champion,latest
        required: true
      requestBody:
        required: false
        description: A table as JSON, or a file such as CSV, Parquet or xlsx, of any
          Content-Type.
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Table'
            example:
              rows:
              - customer: C09999
                tenure: 3
                contract: monthly
                charge: 70.5
                support_calls: 4
                Churn: 'Yes'
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/TableForm'
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/schedule:
    put:
      summary: Set a model's schedule
      tags:
      - schedules
      operationId: set_schedule
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
              example:
                model: churn
                every: 15m
                cron: 30 2 * * *
                timezone: UTC
                min_new_rows: 1
                paused: false
                next_run_at: '2027-01-04T09:30:00Z'
                last_run:
                  at: '2027-01-04T09:30:00Z'
                  outcome: succeeded
                  job: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                  reason: No labelled rows have arrived since the last run.
                last_job: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters: []
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Plan'
            example:
              every: 15m
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    get:
      summary: Describe a model's schedule
      tags:
      - schedules
      operationId: describe_schedule
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
              example:
                model: churn
                every: 15m
                cron: 30 2 * * *
                timezone: UTC
                min_new_rows: 1
                paused: false
                next_run_at: '2027-01-04T09:30:00Z'
                last_run:
                  at: '2027-01-04T09:30:00Z'
                  outcome: succeeded
                  job: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
                  reason: No labelled rows have arrived since the last run.
                last_job: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters: []
    delete:
      summary: Delete a model's schedule
      tags:
      - schedules
      operationId: delete_schedule
      responses:
        '204':
          description: No Content
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: write
      parameters: []
  /v1/webhooks:
    post:
      summary: Subscribe a URL to events
      tags:
      - webhooks
      operationId: create_webhook
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewWebhook'
              example:
                id: 1
                url: https://hooks.example.com/spanfit
                events:
                - job.failed
                model: churn
                prefix: ''
                created_at: '2027-01-04T09:30:00Z'
                paused_until: '2027-01-04T09:30:00Z'
                disabled_at: '2027-01-04T09:30:00Z'
                secret: whsec_...
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: admin
      parameters: []
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Subscription'
            example:
              url: https://hooks.example.com/spanfit
              events:
              - job.failed
    get:
      summary: List webhooks
      tags:
      - webhooks
      operationId: list_webhooks
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookPage'
              example:
                items:
                - id: 1
                  url: https://hooks.example.com/spanfit
                  events:
                  - job.failed
                  model: churn
                  prefix: ''
                  created_at: '2027-01-04T09:30:00Z'
                  paused_until: '2027-01-04T09:30:00Z'
                  disabled_at: '2027-01-04T09:30:00Z'
                next: '17'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: admin
      parameters:
      - in: query
        name: limit
        description: How many items, at most.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type:
          - integer
          - 'null'
          default: null
          minimum: 1
          maximum: 9223372036854775807
        required: false
  /v1/webhooks/{webhook}:
    delete:
      summary: Delete a webhook and its deliveries
      tags:
      - webhooks
      operationId: delete_webhook
      responses:
        '204':
          description: No Content
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: admin
      parameters: []
    parameters:
    - in: path
      name: webhook
      required: true
      schema:
        type: integer
        minimum: 1
  /v1/webhooks/{webhook}/deliveries:
    get:
      summary: List a webhook's deliveries of the last seven days
      tags:
      - webhooks
      operationId: list_deliveries
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeliveryPage'
              example:
                items:
                - id: msg_0b7e4c39
                  event: job.failed
                  state: delivered
                  attempts: 1
                  last_status: 200
                  last_error: The receiver answered 500.
                  next_attempt_at: '2027-01-04T09:30:00Z'
                  payload:
                    type: job.failed
                    data:
                      model: churn
                  created_at: '2027-01-04T09:30:00Z'
                next: '17'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: admin
      parameters:
      - in: query
        name: limit
        description: How many items, at most.
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type:
          - integer
          - 'null'
          default: null
          minimum: 1
          maximum: 9223372036854775807
        required: false
    parameters:
    - in: path
      name: webhook
      required: true
      schema:
        type: integer
        minimum: 1
  /v1/models/{name}/invocations:
    post:
      summary: Predict as MLflow's scoring server does
      description: The headers `Spanfit-Version` and `Spanfit-Warning` carry what
        the protocol has no field for.
      tags:
      - mlflow
      operationId: invoke
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Invocation'
              example:
                predictions:
                - 'Yes'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: predict
      parameters:
      - in: query
        name: threshold
        description: The probability from which the second of two classes is chosen.
          By default the version's.
        schema:
          type: number
          minimum: 0.0
          maximum: 1.0
        required: false
      - in: query
        name: version
        description: A number, an alias or `latest`.
        schema:
          type: string
          default: champion
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
        required: false
      requestBody:
        required: true
        description: CSV, or a JSON object with one of dataframe_split, dataframe_records,
          instances, inputs.
        content:
          application/json:
            schema:
              type: object
              properties:
                dataframe_split: {}
                dataframe_records: {}
                instances: {}
                inputs: {}
                params:
                  type: object
                  properties:
                    predict_method:
                      enum:
                      - predict
                      - predict_proba
            example:
              dataframe_records:
              - tenure: 3
                contract: monthly
                charge: 70.5
                support_calls: 4
          application/octet-stream:
            schema:
              type: string
              format: binary
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/ping:
    get:
      summary: Load a model, and say that it can predict
      tags:
      - mlflow
      operationId: ping_model
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
              example:
                status: ok
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: predict
      parameters:
      - in: query
        name: version
        description: A number, an alias or `latest`.
        schema:
          type: string
          default: champion
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
        required: false
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/health:
    get:
      summary: Do the same as ping
      tags:
      - mlflow
      operationId: check_model_health
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
              example:
                status: ok
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: predict
      parameters:
      - in: query
        name: version
        description: A number, an alias or `latest`.
        schema:
          type: string
          default: champion
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
        required: false
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v1/models/{name}/version:
    get:
      summary: Give the release of Spanfit that serves a model
      description: MLflow gives its own release here, and not the version of the model.
      tags:
      - mlflow
      operationId: name_release
      responses:
        '200':
          description: OK
          content:
            text/plain:
              schema:
                type: string
              example: 1.0.0
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: predict
      parameters:
      - in: query
        name: version
        description: A number, an alias or `latest`.
        schema:
          type: string
          default: champion
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
        required: false
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v2:
    get:
      summary: Describe the server
      tags:
      - open_inference
      operationId: describe_server
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Server'
              example:
                name: spanfit
                version: 1.0.0
                extensions:
                - binary_tensor_data
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '403':
          description: The key's scope or prefix is too narrow; or, with no keys,
            the request is not local.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '422':
          description: A name, parameter, field or cell is wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '503':
          description: The database is unavailable, or the node has no memory to spare.
            See Retry-After.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
      x-scope: predict
      parameters: []
  /v2/health/live:
    get:
      summary: Check that the process answers
      tags:
      - open_inference
      operationId: check_server_is_live
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Live'
              example:
                live: true
        '403':
          description: The key's scope or prefix is too narrow; or, with no keys,
            the request is not local.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '422':
          description: A name, parameter, field or cell is wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
      x-scope: public
      security: []
      parameters: []
  /v2/health/ready:
    get:
      summary: Check that the database answers too
      tags:
      - open_inference
      operationId: check_server_is_ready
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ready'
              example:
                ready: true
        '403':
          description: The key's scope or prefix is too narrow; or, with no keys,
            the request is not local.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '422':
          description: A name, parameter, field or cell is wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '503':
          description: The database is unavailable, or the node has no memory to spare.
            See Retry-After.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
      x-scope: public
      security: []
      parameters: []
  /v2/models/{name}/ready:
    get:
      summary: Load a model, and say that it can predict
      tags:
      - open_inference
      operationId: check_model_is_ready
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelReady'
              example:
                ready: true
                name: churn
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '403':
          description: The key's scope or prefix is too narrow; or, with no keys,
            the request is not local.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '404':
          description: Something that the request names does not exist.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '422':
          description: A name, parameter, field or cell is wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '503':
          description: The database is unavailable, or the node has no memory to spare.
            See Retry-After.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
      x-scope: predict
      parameters: []
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v2/models/{name}/versions/{ref}/ready:
    get:
      summary: Load a model, and say that it can predict
      tags:
      - open_inference
      operationId: check_model_is_ready_of_version
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelReady'
              example:
                ready: true
                name: churn
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '403':
          description: The key's scope or prefix is too narrow; or, with no keys,
            the request is not local.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '404':
          description: Something that the request names does not exist.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '422':
          description: A name, parameter, field or cell is wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '503':
          description: The database is unavailable, or the node has no memory to spare.
            See Retry-After.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
      x-scope: predict
      parameters: []
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    - in: path
      name: ref
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v2/models/{name}:
    get:
      summary: Describe a model's inputs and outputs
      tags:
      - open_inference
      operationId: describe_tensors
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelMetadata'
              example:
                name: churn
                versions:
                - '3'
                platform: spanfit
                inputs:
                - name: tenure
                  datatype: FP64
                  shape:
                  - -1
                outputs:
                - name: tenure
                  datatype: FP64
                  shape:
                  - -1
                parameters:
                  classes: '["No","Yes"]'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '403':
          description: The key's scope or prefix is too narrow; or, with no keys,
            the request is not local.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '404':
          description: Something that the request names does not exist.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '422':
          description: A name, parameter, field or cell is wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '503':
          description: The database is unavailable, or the node has no memory to spare.
            See Retry-After.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
      x-scope: predict
      parameters: []
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v2/models/{name}/versions/{ref}:
    get:
      summary: Describe a model's inputs and outputs
      tags:
      - open_inference
      operationId: describe_tensors_of_version
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelMetadata'
              example:
                name: churn
                versions:
                - '3'
                platform: spanfit
                inputs:
                - name: tenure
                  datatype: FP64
                  shape:
                  - -1
                outputs:
                - name: tenure
                  datatype: FP64
                  shape:
                  - -1
                parameters:
                  classes: '["No","Yes"]'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '403':
          description: The key's scope or prefix is too narrow; or, with no keys,
            the request is not local.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '404':
          description: Something that the request names does not exist.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '422':
          description: A name, parameter, field or cell is wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '503':
          description: The database is unavailable, or the node has no memory to spare.
            See Retry-After.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
      x-scope: predict
      parameters: []
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    - in: path
      name: ref
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v2/models/{name}/infer:
    post:
      summary: Predict from tensors
      description: The request's `parameters` may hold the same options as the query.
      tags:
      - open_inference
      operationId: infer
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Inference'
              example:
                model_name: churn
                model_version: '3'
                id: '42'
                parameters: {}
                outputs:
                - name: predict
                  datatype: BYTES
                  shape:
                  - 1
                  data:
                  - 'Yes'
                  parameters: {}
            application/octet-stream:
              schema:
                type: string
                format: binary
        '400':
          description: The body cannot be parsed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '403':
          description: The key's scope or prefix is too narrow; or, with no keys,
            the request is not local.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '404':
          description: Something that the request names does not exist.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '413':
          description: The request is past a limit.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '422':
          description: A name, parameter, field or cell is wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '503':
          description: The database is unavailable, or the node has no memory to spare.
            See Retry-After.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
      x-scope: predict
      parameters:
      - in: query
        name: threshold
        description: The probability from which the second of two classes is chosen.
          By default the version's.
        schema:
          type: number
          minimum: 0.0
          maximum: 1.0
        required: false
      - in: query
        name: explain
        description: How many reasons to give for each row, or `all`.
        schema:
          type: string
          pattern: ^(all|[1-9][0-9]{0,4})$
        required: false
      - in: query
        name: quantiles
        description: 'For a regression: levels from 0.01 to 0.99, as in `0.1,0.9`.'
        schema:
          type: string
        required: false
      - in: query
        name: top
        description: 'Only so many rows: those with the highest value, or probability
          of the positive class.'
        schema:
          type: integer
          minimum: 1
          maximum: 5000000
        required: false
      requestBody:
        required: true
        description: One [N, D] tensor in the order of the features, or one tensor
          for each.
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InferenceRequest'
            example:
              id: '42'
              inputs:
              - name: tenure
                datatype: FP64
                shape:
                - 1
                data:
                - 3
              - name: contract
                datatype: BYTES
                shape:
                - 1
                data:
                - monthly
              - name: charge
                datatype: FP64
                shape:
                - 1
                data:
                - 70.5
              - name: support_calls
                datatype: FP64
                shape:
                - 1
                data:
                - 4
          application/octet-stream:
            schema:
              type: string
              format: binary
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /v2/models/{name}/versions/{ref}/infer:
    post:
      summary: Predict from tensors
      description: The request's `parameters` may hold the same options as the query.
      tags:
      - open_inference
      operationId: infer_of_version
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Inference'
              example:
                model_name: churn
                model_version: '3'
                id: '42'
                parameters: {}
                outputs:
                - name: predict
                  datatype: BYTES
                  shape:
                  - 1
                  data:
                  - 'Yes'
                  parameters: {}
            application/octet-stream:
              schema:
                type: string
                format: binary
        '400':
          description: The body cannot be parsed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '403':
          description: The key's scope or prefix is too narrow; or, with no keys,
            the request is not local.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '404':
          description: Something that the request names does not exist.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '413':
          description: The request is past a limit.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '422':
          description: A name, parameter, field or cell is wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
        '503':
          description: The database is unavailable, or the node has no memory to spare.
            See Retry-After.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
              example:
                error: There is no model named 'chrun'. Did you mean 'churn'?
      x-scope: predict
      parameters:
      - in: query
        name: threshold
        description: The probability from which the second of two classes is chosen.
          By default the version's.
        schema:
          type: number
          minimum: 0.0
          maximum: 1.0
        required: false
      - in: query
        name: explain
        description: How many reasons to give for each row, or `all`.
        schema:
          type: string
          pattern: ^(all|[1-9][0-9]{0,4})$
        required: false
      - in: query
        name: quantiles
        description: 'For a regression: levels from 0.01 to 0.99, as in `0.1,0.9`.'
        schema:
          type: string
        required: false
      - in: query
        name: top
        description: 'Only so many rows: those with the highest value, or probability
          of the positive class.'
        schema:
          type: integer
          minimum: 1
          maximum: 5000000
        required: false
      requestBody:
        required: true
        description: One [N, D] tensor in the order of the features, or one tensor
          for each.
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InferenceRequest'
            example:
              id: '42'
              inputs:
              - name: tenure
                datatype: FP64
                shape:
                - 1
                data:
                - 3
              - name: contract
                datatype: BYTES
                shape:
                - 1
                data:
                - monthly
              - name: charge
                datatype: FP64
                shape:
                - 1
                data:
                - 70.5
              - name: support_calls
                datatype: FP64
                shape:
                - 1
                data:
                - 4
          application/octet-stream:
            schema:
              type: string
              format: binary
    parameters:
    - in: path
      name: name
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
    - in: path
      name: ref
      required: true
      schema:
        type: string
        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
  /healthz:
    get:
      summary: Check that the process answers
      tags:
      - health
      operationId: check_health
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
              example:
                status: ok
        '403':
          $ref: '#/components/responses/Problem403'
        '422':
          $ref: '#/components/responses/Problem422'
      x-scope: public
      security: []
      parameters: []
  /readyz:
    get:
      summary: Check that the database answers too
      tags:
      - health
      operationId: check_readiness
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
              example:
                status: ok
        '403':
          $ref: '#/components/responses/Problem403'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: public
      security: []
      parameters: []
  /metrics:
    get:
      summary: Get metrics in Prometheus's text format
      tags:
      - metrics
      operationId: get_metrics
      responses:
        '200':
          description: OK
          content:
            text/plain:
              schema:
                type: string
              example: 'spanfit_database_up 1.0

                '
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      x-scope: read
      parameters: []
tags:
- name: datasets
  description: Tables, in immutable revisions.
- name: erasure
  description: Forgetting rows for good.
- name: sources
  description: Rows that Spanfit pulls from a database.
- name: training
  description: Training jobs.
- name: predictions
  description: Predictions.
- name: models
  description: Named series of versions.
- name: versions
  description: Immutable trained networks. A ref is a number, an alias or `latest`.
- name: monitoring
  description: How versions fare.
- name: traffic
  description: Served predictions, and how they turned out.
- name: schedules
  description: Retraining that needs no further call.
- name: webhooks
  description: Signed messages about events.
- name: mlflow
  description: MLflow's protocol.
- name: open_inference
  description: The Open Inference Protocol (KServe V2), with Triton's binary tensors.
- name: health
  description: Checks that need no key.
- name: metrics
  description: For Prometheus.
openapi: 3.1.0
components:
  schemas:
    Error:
      type: object
      properties:
        code:
          type: integer
          description: Error code
        status:
          type: string
          description: Error name
        message:
          type: string
          description: Error message
        errors:
          type: object
          description: Errors
          additionalProperties: {}
      additionalProperties: false
    PaginationMetadata:
      type: object
      properties:
        total:
          type: integer
          description: Total number of items.
        total_pages:
          type: integer
          description: Total number of pages.
        first_page:
          type: integer
          description: First available page number.
        last_page:
          type: integer
          description: Last available page number.
        page:
          type: integer
          description: Current page number.
        previous_page:
          type: integer
          description: Previous page number.
        next_page:
          type: integer
          description: Next page number.
      additionalProperties: false
    Problem:
      type: object
      properties:
        status:
          type: integer
          example: 404
        title:
          type: string
          example: Not Found
        code:
          type: string
          description: Stable, for programs.
          example: model_not_found
        detail:
          type: string
          description: For people.
          example: There is no model named 'chrun'. Did you mean 'churn'?
      required:
      - code
      - detail
      - status
      - title
      additionalProperties: false
    Summary:
      title: Summary
      type: object
      properties:
        algorithm:
          type: string
        task:
          $ref: '#/components/schemas/Task'
        mode:
          enum:
          - full
          - refresh
        mode_reason:
          type: string
        spec:
          $ref: '#/components/schemas/Spec'
        requested_spec:
          description: What a retraining repeats.
          allOf:
          - $ref: '#/components/schemas/SpecRequest'
          type: object
        targets:
          type: array
          items:
            type: string
        features:
          type: array
          items:
            type: string
        optional:
          description: Features that a request may leave out.
          type: array
          items:
            type: string
        types:
          description: How each feature was learnt from. Null if release 0.1.0 trained
            it.
          anyOf:
          - type: object
            additionalProperties:
              $ref: '#/components/schemas/Kind'
          - type: 'null'
        ignored:
          type: array
          items:
            $ref: '#/components/schemas/IgnoredColumn'
        classes:
          anyOf:
          - type: array
            items:
              anyOf:
              - type: string
              - type: integer
              - type: number
              - type: boolean
          - type: 'null'
        positive:
          description: Of two classes, the one in `metrics`.
          anyOf:
          - type: string
          - type: integer
          - type: number
          - type: boolean
          - type: 'null'
        threshold:
          description: 'With `costs`: the probability from which the second class
            is chosen.'
          anyOf:
          - type: number
          - type: 'null'
        metrics:
          $ref: '#/components/schemas/Metrics'
        training:
          $ref: '#/components/schemas/Training'
        warnings:
          type: array
          items:
            type: string
        libraries:
          type: object
          additionalProperties:
            type: string
        set_aside:
          description: Rows that it has not learnt.
          type: array
          items:
            $ref: '#/components/schemas/SetAside'
      required:
      - algorithm
      - task
      - mode
      - mode_reason
      - spec
      - requested_spec
      - targets
      - features
      - optional
      - types
      - ignored
      - classes
      - positive
      - metrics
      - training
      - warnings
      - libraries
    Task:
      title: Task
      enum:
      - classification
      - multilabel
      - regression
    Spec:
      title: Spec
      description: A request with its defaults. The rows then settle `task`, `features`
        and `holdout`.
      type: object
      properties:
        dataset:
          type: string
        revision:
          type: integer
        target:
          anyOf:
          - type: string
          - type: array
            items:
              type: string
        task:
          anyOf:
          - $ref: '#/components/schemas/Task'
          - type: 'null'
        positive:
          anyOf:
          - type: string
          - type: integer
          - type: number
          - type: boolean
        costs:
          $ref: '#/components/schemas/Costs'
        features:
          anyOf:
          - type: array
            items:
              type: string
          - type: 'null'
        ignore:
          type: array
          items:
            type: string
        types:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Kind'
        weight:
          type: string
        algorithm:
          type: string
          description: By default `"auto"`.
        options:
          description: The algorithm's own.
          anyOf:
          - $ref: '#/components/schemas/AutoOptions'
          - $ref: '#/components/schemas/BackpropOptions'
          - $ref: '#/components/schemas/QuickpropOptions'
          - $ref: '#/components/schemas/CascadeOptions'
          - $ref: '#/components/schemas/CC1Options'
          - $ref: '#/components/schemas/CC2Options'
          - $ref: '#/components/schemas/CC4Options'
        holdout:
          anyOf:
          - type: number
          - type: 'null'
        window:
          anyOf:
          - type: integer
          - type: 'null'
        order_by:
          anyOf:
          - type: string
          - type: 'null'
        key:
          anyOf:
          - type: string
          - type: 'null'
        promote:
          enum:
          - always
          - if_better
          - never
          description: By default `"if_better"`.
        seed:
          type: integer
          description: By default `0`.
        time_limit:
          type: number
          description: By default `600`.
        tags:
          type: object
          additionalProperties:
            type: string
      required:
      - dataset
      - target
    Costs:
      title: Costs
      description: Of each kind of mistake. Only their ratio moves the threshold.
      type: object
      properties:
        false_positive:
          type: number
        false_negative:
          type: number
      required:
      - false_positive
      - false_negative
    Kind:
      title: Kind
      description: How a column is learnt from.
      enum:
      - boolean
      - category
      - datetime
      - number
      - text
      - time_of_day
    IgnoredColumn:
      title: IgnoredColumn
      description: '`code` is stable, for programs, and `reason` is for people.'
      type: object
      properties:
        name:
          type: string
        code:
          $ref: '#/components/schemas/Exclusion'
        reason:
          type: string
      required:
      - name
      - code
      - reason
    Exclusion:
      title: Exclusion
      description: Why a column is no feature.
      enum:
      - constant
      - id
      - identifier
      - ignored
      - key
      - new_column
      - row_number
      - weight
    Metrics:
      title: Metrics
      description: A version's scores on some rows, and under `baseline` those of
        a constant guess.
      type: object
      properties:
        accuracy:
          type: number
        label_accuracy:
          type: number
        log_loss:
          type: number
        positive:
          anyOf:
          - type: string
          - type: integer
          - type: number
          - type: boolean
          - type: 'null'
        precision:
          anyOf:
          - type: number
          - type: 'null'
        recall:
          anyOf:
          - type: number
          - type: 'null'
        cost:
          description: For each row, by `costs`.
          type: number
        roc_auc:
          anyOf:
          - type: number
          - type: 'null'
        average_precision:
          anyOf:
          - type: number
          - type: 'null'
        confusion:
          anyOf:
          - type: array
            items:
              type: array
              items:
                type: integer
          - type: 'null'
        per_class:
          type: array
          items:
            $ref: '#/components/schemas/ClassMetrics'
        unknown_labels:
          type: integer
        rmse:
          type: number
        mae:
          type: number
        r2:
          anyOf:
          - type: number
          - type: 'null'
        per_target:
          type: array
          items:
            $ref: '#/components/schemas/TargetMetrics'
        'on':
          enum:
          - holdout
          - training
        rows:
          type: integer
        unlabelled_rows:
          type: integer
        threshold:
          type: number
        baseline:
          $ref: '#/components/schemas/Scores'
        precision_recall:
          $ref: '#/components/schemas/PrecisionRecallCurve'
        calibration:
          $ref: '#/components/schemas/CalibrationCurve'
        coverage:
          type: array
          items:
            $ref: '#/components/schemas/Coverage'
        sample:
          $ref: '#/components/schemas/PlottedRows'
      required:
      - rows
      - baseline
    ClassMetrics:
      title: ClassMetrics
      description: Of one class, or of one yes/no target. A score is null where no
        row bears on it.
      type: object
      properties:
        class:
          anyOf:
          - type: string
          - type: integer
          - type: number
          - type: boolean
        rows:
          type: integer
        precision:
          anyOf:
          - type: number
          - type: 'null'
        recall:
          anyOf:
          - type: number
          - type: 'null'
        f1:
          anyOf:
          - type: number
          - type: 'null'
        roc_auc:
          anyOf:
          - type: number
          - type: 'null'
        average_precision:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - class
      - rows
      - precision
      - recall
      - f1
      - roc_auc
      - average_precision
    TargetMetrics:
      title: TargetMetrics
      description: Of one of several numbers.
      type: object
      properties:
        target:
          type: string
        rmse:
          type: number
        mae:
          type: number
        r2:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - target
      - rmse
      - mae
      - r2
    Scores:
      title: Scores
      description: Classes and yes/no targets have the first group of fields, and
        numbers the second.
      type: object
      properties:
        accuracy:
          type: number
        label_accuracy:
          type: number
        log_loss:
          type: number
        positive:
          anyOf:
          - type: string
          - type: integer
          - type: number
          - type: boolean
          - type: 'null'
        precision:
          anyOf:
          - type: number
          - type: 'null'
        recall:
          anyOf:
          - type: number
          - type: 'null'
        cost:
          description: For each row, by `costs`.
          type: number
        roc_auc:
          anyOf:
          - type: number
          - type: 'null'
        average_precision:
          anyOf:
          - type: number
          - type: 'null'
        confusion:
          anyOf:
          - type: array
            items:
              type: array
              items:
                type: integer
          - type: 'null'
        per_class:
          type: array
          items:
            $ref: '#/components/schemas/ClassMetrics'
        unknown_labels:
          type: integer
        rmse:
          type: number
        mae:
          type: number
        r2:
          anyOf:
          - type: number
          - type: 'null'
        per_target:
          type: array
          items:
            $ref: '#/components/schemas/TargetMetrics'
      required: []
    PrecisionRecallCurve:
      title: PrecisionRecallCurve
      description: Of the positive class, at each of some values of `?threshold=`.
      type: object
      properties:
        threshold:
          type: array
          items:
            type: number
        precision:
          type: array
          items:
            type: number
        recall:
          type: array
          items:
            type: number
      required:
      - threshold
      - precision
      - recall
    CalibrationCurve:
      title: CalibrationCurve
      description: 'For each group of rows: the positive class''s mean probability,
        and its true share.'
      type: object
      properties:
        predicted:
          type: array
          items:
            type: number
        observed:
          type: array
          items:
            type: number
        rows:
          type: array
          items:
            type: integer
      required:
      - predicted
      - observed
      - rows
    Coverage:
      title: Coverage
      description: Of the central range that should hold the `nominal` share of rows,
        and its mean width.
      type: object
      properties:
        nominal:
          type: number
        observed:
          type: number
        width:
          type: number
      required:
      - nominal
      - observed
      - width
    PlottedRows:
      title: PlottedRows
      description: Some rows of the first target.
      type: object
      properties:
        actual:
          type: array
          items:
            type: number
        predicted:
          type: array
          items:
            type: number
      required:
      - actual
      - predicted
    Training:
      title: Training
      description: How the run went. Only corner networks have the last four fields.
      type: object
      properties:
        seconds:
          type: number
        rows:
          type: integer
        unlabelled_rows:
          type: integer
        truth_table:
          type: boolean
        epochs:
          type: integer
        steps:
          type: integer
        hidden_units:
          type: integer
        stopped_by:
          enum:
          - budget
          - constructed
          - criterion
          - monitor
          - validation
        history:
          type: array
          items:
            $ref: '#/components/schemas/Check'
        bits:
          type: integer
        bins:
          type: integer
        radius:
          type: integer
        unseen_coverage:
          type: number
      required:
      - seconds
      - rows
      - unlabelled_rows
      - truth_table
      - epochs
      - steps
      - hidden_units
      - stopped_by
      - history
    Check:
      title: Check
      description: One point of the learning curve. A loss is None where it was not
        measured.
      type: object
      properties:
        epoch:
          type: number
        trainer_loss:
          anyOf:
          - type: number
          - type: 'null'
        monitor_loss:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - epoch
      - trainer_loss
    SetAside:
      title: SetAside
      description: Rows whose labels look like noise, and the first and last revision
        that brought them.
      type: object
      properties:
        rows:
          type: integer
        revisions:
          type: array
          minItems: 2
          maxItems: 2
          prefixItems:
          - type: integer
          - type: integer
        stored:
          $ref: '#/components/schemas/StoredRange'
      required:
      - rows
      - revisions
      - stored
    StoredRange:
      title: StoredRange
      description: Where some rows are stored, and a hash by which to find them in
        a later upload.
      type: object
      properties:
        generation:
          type: integer
        start:
          type: integer
        stop:
          type: integer
        digest:
          type: string
      required:
      - generation
      - start
      - stop
      - digest
    Verdict:
      title: Verdict
      description: The gate's decision. The three scores are in `metric`, on `rows`
        rows; lower is better.
      type: object
      properties:
        promoted:
          type: boolean
        reason:
          type: string
        passed:
          type: boolean
        champion_version:
          anyOf:
          - type: integer
          - type: 'null'
        metric:
          anyOf:
          - type: string
          - type: 'null'
        challenger:
          anyOf:
          - type: number
          - type: 'null'
        champion:
          anyOf:
          - type: number
          - type: 'null'
        baseline:
          anyOf:
          - type: number
          - type: 'null'
        rows:
          type: integer
          description: By default `0`.
        new_rows:
          anyOf:
          - type: integer
          - type: 'null'
      required:
      - promoted
      - reason
      - passed
    Drift:
      title: Drift
      description: '`rows` arrived since a version trained. It is `degraded` if their
        labels surprise it.


        `gradual` says that it shows only together with the rows that retrainings
        have lately learnt.'
      type: object
      properties:
        rows:
          type: integer
        drifted:
          type: boolean
        reason:
          type: string
        degraded:
          type: boolean
        gradual:
          type: boolean
        metrics:
          anyOf:
          - $ref: '#/components/schemas/Metrics'
          - type: 'null'
        features:
          type: array
          items:
            $ref: '#/components/schemas/FeatureShift'
      required:
      - rows
      - drifted
      - reason
      - degraded
      - gradual
      - metrics
      - features
    FeatureShift:
      title: FeatureShift
      description: '`shift` is the population stability index, and `p_value` its chance
        if nothing changed.'
      type: object
      properties:
        name:
          type: string
        shift:
          type: number
        p_value:
          type: number
        missing:
          $ref: '#/components/schemas/MissingShares'
        drifted:
          type: boolean
      required:
      - name
      - shift
      - p_value
      - missing
      - drifted
    MissingShares:
      title: MissingShares
      description: The share of empty cells.
      type: object
      properties:
        before:
          type: number
        now:
          type: number
      required:
      - before
      - now
    FeatureImportance:
      title: FeatureImportance
      description: A feature's share of the loss that shuffling each feature in turn
        adds.
      type: object
      properties:
        name:
          type: string
        importance:
          type: number
      required:
      - name
      - importance
    Row:
      type: object
      additionalProperties: true
      description: Cells by column.
    Table:
      type: object
      description: Rows as objects, or as lists. One row or a bare list of rows does
        too.
      properties:
        rows:
          type: array
          items:
            anyOf:
            - type: array
              items: {}
            - $ref: '#/components/schemas/Row'
        columns:
          type: array
          items:
            type: string
      additionalProperties: true
    TableForm:
      type: object
      properties:
        file:
          type: string
          format: binary
      required:
      - file
    AutoOptions:
      type: object
      properties:
        effort:
          type: string
          enum:
          - fast
          - balanced
          - best
          description: How much time to spend on accuracy. By default `"balanced"`.
      additionalProperties: false
    BackpropOptions:
      type: object
      properties:
        monitor:
          type: string
          enum:
          - 'off'
          - paper
          - relaxed
          description: 'How the output layer is solved during training: `paper` by
            least squares, `relaxed` without pulling back rows that are already beyond
            their target. By default `"relaxed"`.'
        stop:
          type: string
          enum:
          - validation
          - 40-20-40
          description: Stop when unseen rows gain no more, or, as in the paper, when
            every training output is within 0.4 of its target. By default `"validation"`.
        rho:
          type: number
          minimum: 0.5
          maximum: 100.0
          description: The monitor's goal for a net input, under `40-20-40`. By default
            `5.0`.
        learning_rate:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1000000.0
          description: The step along the mean gradient. By default chosen from the
            task and the widths.
        scale:
          type: boolean
          description: Standardise numbers; false passes them raw. By default `true`.
        hidden:
          type: array
          maxItems: 32
          description: The hidden layers. With none, a monitor needs one solve. By
            default `[64]`.
          items:
            type: integer
            minimum: 1
            maximum: 10000
            description: A layer's width.
        max_epochs:
          type: integer
          minimum: 1
          maximum: 1000000
          description: The most passes over the rows. By default `1000`.
        check_every:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 1000000
          description: Epochs between solves. By default 1, 2, 4 and so on.
        momentum:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: The share of a step kept in the next. By default `0.9`.
        batch_size:
          type: integer
          minimum: 1
          maximum: 50000000
          description: The most rows behind one update. By default `128`.
      additionalProperties: false
    QuickpropOptions:
      type: object
      properties:
        monitor:
          type: string
          enum:
          - 'off'
          - paper
          - relaxed
          description: 'How the output layer is solved during training: `paper` by
            least squares, `relaxed` without pulling back rows that are already beyond
            their target. By default `"relaxed"`.'
        stop:
          type: string
          enum:
          - validation
          - 40-20-40
          description: Stop when unseen rows gain no more, or, as in the paper, when
            every training output is within 0.4 of its target. By default `"validation"`.
        rho:
          type: number
          minimum: 0.5
          maximum: 100.0
          description: The monitor's goal for a net input, under `40-20-40`. By default
            `5.0`.
        learning_rate:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1000000.0
          description: The step along the mean gradient. By default chosen from the
            task and the widths.
        scale:
          type: boolean
          description: Standardise numbers; false passes them raw. By default `true`.
        hidden:
          type: array
          maxItems: 32
          description: The hidden layers. With none, a monitor needs one solve. By
            default `[64]`.
          items:
            type: integer
            minimum: 1
            maximum: 10000
            description: A layer's width.
        max_epochs:
          type: integer
          minimum: 1
          maximum: 1000000
          description: The most passes over the rows. By default `1000`.
        check_every:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 1000000
          description: Epochs between solves. By default 1, 2, 4 and so on.
        max_growth:
          type: number
          minimum: 1.0
          maximum: 10.0
          description: How many times its last step a step may be. By default `1.75`.
      additionalProperties: false
    CascadeOptions:
      type: object
      properties:
        monitor:
          type: string
          enum:
          - 'off'
          - paper
          - relaxed
          description: 'How the output layer is solved during training: `paper` by
            least squares, `relaxed` without pulling back rows that are already beyond
            their target. By default `"relaxed"`.'
        stop:
          type: string
          enum:
          - validation
          - 40-20-40
          description: Stop when unseen rows gain no more, or, as in the paper, when
            every training output is within 0.4 of its target. By default `"validation"`.
        rho:
          type: number
          minimum: 0.5
          maximum: 100.0
          description: The monitor's goal for a net input, under `40-20-40`. By default
            `5.0`.
        learning_rate:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1000000.0
          description: The step along the mean gradient. By default chosen from the
            task and the widths.
        scale:
          type: boolean
          description: Standardise numbers; false passes them raw. By default `true`.
        max_hidden:
          type: integer
          minimum: 0
          maximum: 1000
          description: The most hidden units to add. By default `50`.
        candidates:
          type: integer
          minimum: 1
          maximum: 256
          description: Units that compete for each place. By default `8`.
      additionalProperties: false
    CC1Options:
      type: object
      properties:
        bins:
          type:
          - integer
          - 'null'
          minimum: 2
          maximum: 1024
          description: Quantile bins for each number that is not 0/1. By default 16,
            or more if that tells the training rows apart.
        init:
          type: string
          enum:
          - random
          - zeros
          description: The perceptrons' first weights. The paper's XOR uses zeros.
            By default `"random"`.
        margin:
          type: integer
          minimum: 0
          maximum: 100
          description: How far each unit's threshold must stay from every sample.
            By default `0`.
      additionalProperties: false
    CC2Options:
      type: object
      properties:
        bins:
          type:
          - integer
          - 'null'
          minimum: 2
          maximum: 1024
          description: Quantile bins for each number that is not 0/1. By default 16,
            or more if that tells the training rows apart.
      additionalProperties: false
    CC4Options:
      type: object
      properties:
        bins:
          type:
          - integer
          - 'null'
          minimum: 2
          maximum: 1024
          description: Quantile bins for each number that is not 0/1. By default chosen
            with the radius, or 16 if that is given.
        radius:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 100000
          description: Bits that may differ. By default chosen by leave-one-out.
      additionalProperties: false
    Column:
      type: object
      properties:
        name:
          type: string
          example: tenure
        type:
          type: string
          description: '`number`, `text`, `boolean` or `datetime`.'
          example: number
        missing:
          type: integer
          description: How many of its cells are missing.
          example: 0
      required:
      - missing
      - name
      - type
      additionalProperties: false
    Dataset:
      type: object
      properties:
        name:
          type: string
          example: churn
        revision:
          type: integer
          example: 2
        rows:
          type: integer
          example: 7043
        bytes:
          type: integer
          description: As stored.
          example: 312004
        id:
          type:
          - array
          - 'null'
          description: The columns that identify a row.
          items:
            type: string
            example: customer
        columns:
          type: array
          items:
            $ref: '#/components/schemas/Column'
        warnings:
          type: array
          items:
            type: string
            example: Column 'region' is new, and missing in the earlier rows.
        keep_revisions:
          type:
          - integer
          - 'null'
          example: 10
        keep_rows:
          type:
          - integer
          - 'null'
          example: 100000
        created_at:
          type: string
          format: date-time
          description: Of this revision.
          example: '2027-01-04T09:30:00Z'
      required:
      - bytes
      - columns
      - created_at
      - id
      - keep_revisions
      - keep_rows
      - name
      - revision
      - rows
      - warnings
      additionalProperties: false
    DatasetPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Dataset'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `?cursor=` for the next page.
          example: '17'
      required:
      - items
      - next
      additionalProperties: false
    Changes:
      type: object
      properties:
        added:
          type: integer
          example: 120
        updated:
          type: integer
          description: Rows that had the same id and other values.
          example: 3
        removed:
          type: integer
          description: With those that `keep_rows` let go.
          example: 0
      required:
      - added
      - removed
      - updated
      additionalProperties: false
    Written:
      type: object
      properties:
        name:
          type: string
          example: churn
        revision:
          type: integer
          example: 2
        rows:
          type: integer
          example: 7043
        bytes:
          type: integer
          description: As stored.
          example: 312004
        id:
          type:
          - array
          - 'null'
          description: The columns that identify a row.
          items:
            type: string
            example: customer
        columns:
          type: array
          items:
            $ref: '#/components/schemas/Column'
        warnings:
          type: array
          items:
            type: string
            example: Column 'region' is new, and missing in the earlier rows.
        keep_revisions:
          type:
          - integer
          - 'null'
          example: 10
        keep_rows:
          type:
          - integer
          - 'null'
          example: 100000
        created_at:
          type: string
          format: date-time
          description: Of this revision.
          example: '2027-01-04T09:30:00Z'
        changes:
          $ref: '#/components/schemas/Changes'
      required:
      - bytes
      - changes
      - columns
      - created_at
      - id
      - keep_revisions
      - keep_rows
      - name
      - revision
      - rows
      - warnings
      additionalProperties: false
    Settings:
      type: object
      properties:
        id:
          type:
          - array
          - 'null'
          description: The columns that identify a row. Null removes the id.
          items:
            type: string
        keep_revisions:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 2147483647
          description: Keep only this many of the newest revisions; null, the default,
            keeps all.
        keep_rows:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 2147483647
          description: Keep only this many of the newest rows; null, the default,
            keeps all.
      additionalProperties: false
    Rows:
      type: object
      properties:
        rows:
          type: array
          items:
            type: object
            example:
              tenure: 3
              contract: monthly
              Churn: 'Yes'
            additionalProperties: {}
      required:
      - rows
      additionalProperties: false
    Erasure:
      type: object
      properties:
        column:
          type: string
          description: It need not be the id.
        values:
          type: array
          minItems: 1
          description: The rows that have one of these in that column are erased.
          items: {}
        delete_versions:
          type: boolean
          description: Also delete the versions that hold them, once replaced. By
            default `false`.
      required:
      - column
      - values
      additionalProperties: false
    JobError:
      type: object
      properties:
        code:
          type: string
          example: time_limit
        detail:
          type: string
          example: The job ran past its time_limit of 600 s.
      required:
      - code
      - detail
      additionalProperties: false
    Job:
      type: object
      properties:
        id:
          type: string
          example: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
        model:
          type:
          - string
          - 'null'
          description: Null for a pull.
          example: churn
        dataset:
          type:
          - string
          - 'null'
          description: Null unless it is a pull.
          example: churn
        kind:
          type: string
          description: '`train`, `retrain` or `pull`.'
          example: train
        state:
          type: string
          description: '`queued`, `running`, `succeeded`, `failed` or `cancelled`.'
          example: succeeded
        trigger:
          type: string
          description: '`request`, `schedule` or `erasure`.'
          example: request
        progress:
          type: number
          description: From 0 to 1.
          example: 1.0
        attempts:
          type: integer
          example: 1
        created_at:
          type: string
          format: date-time
          example: '2027-01-04T09:30:00Z'
        started_at:
          type:
          - string
          - 'null'
          format: date-time
          example: '2027-01-04T09:30:00Z'
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
          example: '2027-01-04T09:30:00Z'
        error:
          description: Of a job that failed.
          anyOf:
          - $ref: '#/components/schemas/JobError'
          - type: 'null'
        result:
          description: Of a job that succeeded.
          example:
            version: 3
            promoted: true
            reason: The model had no champion.
            metrics: &id003
              'on': holdout
              rows: 704
              accuracy: 0.81
              baseline:
                accuracy: 0.73
            warnings: []
          anyOf:
          - $ref: '#/components/schemas/JobResult'
          - $ref: '#/components/schemas/PullResult'
          - type: 'null'
      required:
      - attempts
      - created_at
      - dataset
      - error
      - finished_at
      - id
      - kind
      - model
      - progress
      - result
      - started_at
      - state
      - trigger
      additionalProperties: false
    Holder:
      type: object
      properties:
        model:
          type: string
          example: churn
        version:
          type: integer
          example: 3
      required:
      - model
      - version
      additionalProperties: false
    Erased:
      type: object
      properties:
        name:
          type: string
          example: churn
        revision:
          type: integer
          example: 2
        rows:
          type: integer
          example: 7043
        bytes:
          type: integer
          description: As stored.
          example: 312004
        id:
          type:
          - array
          - 'null'
          description: The columns that identify a row.
          items:
            type: string
            example: customer
        columns:
          type: array
          items:
            $ref: '#/components/schemas/Column'
        warnings:
          type: array
          items:
            type: string
            example: Column 'region' is new, and missing in the earlier rows.
        keep_revisions:
          type:
          - integer
          - 'null'
          example: 10
        keep_rows:
          type:
          - integer
          - 'null'
          example: 100000
        created_at:
          type: string
          format: date-time
          description: Of this revision.
          example: '2027-01-04T09:30:00Z'
        changes:
          $ref: '#/components/schemas/Changes'
        erased:
          type: integer
          description: Stored rows. One that was updated counts once for each of its
            states.
          example: 2
        erased_captured:
          type: integer
          description: Captured predictions, and outcomes that waited for one.
          example: 1
        jobs:
          type: array
          description: One for each model whose champion is being replaced.
          items:
            $ref: '#/components/schemas/Job'
        versions:
          type: array
          description: Those that still hold rows erased from this dataset.
          items:
            $ref: '#/components/schemas/Holder'
      required:
      - bytes
      - changes
      - columns
      - created_at
      - erased
      - erased_captured
      - id
      - jobs
      - keep_revisions
      - keep_rows
      - name
      - revision
      - rows
      - versions
      - warnings
      additionalProperties: false
    SourceRequest:
      type: object
      properties:
        every:
          type:
          - string
          - 'null'
          maxLength: 200
          description: 'An interval: `30s`, `15m`, `6h` or `1d`.'
        cron:
          type:
          - string
          - 'null'
          maxLength: 200
          description: 'Instead of `every`: minute, hour, day, month and weekday,
            or a name such as `@daily`. Of six fields, the first is the second.'
        timezone:
          type: string
          maxLength: 200
          description: The IANA time zone of `cron`. By default `"UTC"`.
        connection:
          type: string
          description: A name in `SPANFIT_SOURCES`.
        query:
          type: string
          description: One SELECT.
        id:
          type:
          - array
          - 'null'
          minItems: 1
          description: The columns that identify a row. One may be given as a string.
          items:
            type: string
        cursor:
          type:
          - string
          - 'null'
          description: A column that grows when a row changes.
        time_limit:
          type: number
          minimum: 0.0
          maximum: 86400.0
          description: Seconds that a pull may take. By default `600.0`.
      required:
      - connection
      - query
      additionalProperties: false
    Pull:
      type: object
      properties:
        at:
          type: string
          format: date-time
          example: '2027-01-04T09:30:00Z'
        outcome:
          type: string
          description: '`succeeded`, `failed` or `cancelled`.'
          example: succeeded
        job:
          type: string
          example: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
        reason:
          type:
          - string
          - 'null'
          description: Of a failure.
          example: The query gave no rows.
        changes:
          type:
          - object
          - 'null'
          description: Of a success.
          example: &id002
            added: 12
            updated: 3
            removed: 0
          additionalProperties: {}
      required:
      - at
      - changes
      - job
      - outcome
      - reason
      additionalProperties: false
    DatasetSource:
      type: object
      properties:
        dataset:
          type: string
          example: churn
        connection:
          type: string
          example: shop
        query:
          type: string
          example: select * from customers
        every:
          type:
          - string
          - 'null'
          example: 15m
        cron:
          type:
          - string
          - 'null'
          example: 30 2 * * *
        timezone:
          type: string
          example: UTC
        id:
          type:
          - array
          - 'null'
          items:
            type: string
            example: customer
        cursor:
          type:
          - string
          - 'null'
          example: updated_at
        time_limit:
          type: number
          example: 600.0
        next_run_at:
          type: string
          format: date-time
          example: '2027-01-04T09:30:00Z'
        last_run:
          description: The last pull that has ended.
          anyOf:
          - $ref: '#/components/schemas/Pull'
          - type: 'null'
      required:
      - connection
      - cron
      - cursor
      - dataset
      - every
      - id
      - last_run
      - next_run_at
      - query
      - time_limit
      - timezone
      additionalProperties: false
    PullResult:
      type: object
      properties:
        revision:
          type: integer
          description: The dataset's newest, which is a new one only if rows changed.
          example: 7
        rows:
          type: integer
          description: Of that revision.
          example: 7043
        changes:
          type: object
          example: *id002
          additionalProperties: {}
      required:
      - changes
      - revision
      - rows
      additionalProperties: false
    PullJob:
      type: object
      properties:
        id:
          type: string
          example: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
        model:
          type:
          - string
          - 'null'
          description: Null for a pull.
          example: churn
        dataset:
          type:
          - string
          - 'null'
          description: Null unless it is a pull.
          example: churn
        kind:
          type: string
          description: '`train`, `retrain` or `pull`.'
          example: train
        state:
          type: string
          description: '`queued`, `running`, `succeeded`, `failed` or `cancelled`.'
          example: succeeded
        trigger:
          type: string
          description: '`request`, `schedule` or `erasure`.'
          example: request
        progress:
          type: number
          description: From 0 to 1.
          example: 1.0
        attempts:
          type: integer
          example: 1
        created_at:
          type: string
          format: date-time
          example: '2027-01-04T09:30:00Z'
        started_at:
          type:
          - string
          - 'null'
          format: date-time
          example: '2027-01-04T09:30:00Z'
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
          example: '2027-01-04T09:30:00Z'
        error:
          description: Of a job that failed.
          anyOf:
          - $ref: '#/components/schemas/JobError'
          - type: 'null'
        result:
          description: Of a job that succeeded.
          anyOf:
          - $ref: '#/components/schemas/PullResult'
          - type: 'null'
      required:
      - attempts
      - created_at
      - dataset
      - error
      - finished_at
      - id
      - kind
      - model
      - progress
      - result
      - started_at
      - state
      - trigger
      additionalProperties: false
    JobProblem:
      type: object
      properties:
        status:
          type: integer
          example: 404
        title:
          type: string
          example: Not Found
        code:
          type: string
          description: Stable, for programs.
          example: model_not_found
        detail:
          type: string
          description: For people.
          example: There is no model named 'chrun'. Did you mean 'churn'?
        job:
          description: If it is not as `require` asks.
          $ref: '#/components/schemas/Job'
      required:
      - code
      - detail
      - status
      - title
      additionalProperties: false
    CostsRequest:
      type: object
      properties:
        false_positive:
          type: number
          minimum: 1.0e-12
          maximum: 1000000000000.0
          description: Of taking a row for the positive class.
        false_negative:
          type: number
          minimum: 1.0e-12
          maximum: 1000000000000.0
          description: Of missing a row of the positive class.
      required:
      - false_negative
      - false_positive
      additionalProperties: false
    SpecRequest:
      type: object
      properties:
        dataset:
          type: string
          description: The dataset to learn from.
        revision:
          type: integer
          minimum: 1
          maximum: 2147483647
          description: Of the dataset. By default the newest.
        target:
          description: 'The column to predict, or a list: several numbers, or a binary
            vector.'
          anyOf:
          - type: string
          - type: array
            items:
              type: string
            minItems: 1
        task:
          type: string
          enum:
          - classification
          - regression
          - multilabel
          description: By default inferred from the target.
        positive:
          description: The class of interest among two. By default the true, yes or
            1 class, or the rarer.
          anyOf:
          - type: string
          - type: number
          - type: boolean
        costs:
          description: Of two classes' mistakes. They set the version's threshold.
          $ref: '#/components/schemas/CostsRequest'
        features:
          type: array
          minItems: 1
          description: The inputs. By default all but identifiers and constants.
          items:
            type: string
        ignore:
          type: array
          description: Columns to leave out.
          items:
            type: string
        types:
          type: object
          description: By column, in place of what would be inferred.
          additionalProperties:
            type: string
            enum:
            - number
            - category
            - text
            - boolean
            - datetime
            - time_of_day
            description: How to learn from the column.
        weight:
          type: string
          description: A column of row weights, for training, metrics and the gate.
        algorithm:
          type: string
          enum:
          - auto
          - backprop
          - quickprop
          - cascade
          - cc1
          - cc2
          - cc4
          description: How to learn. By default `"auto"`.
        options:
          type: object
          description: The algorithm's own.
          anyOf:
          - $ref: '#/components/schemas/AutoOptions'
          - $ref: '#/components/schemas/BackpropOptions'
          - $ref: '#/components/schemas/QuickpropOptions'
          - $ref: '#/components/schemas/CascadeOptions'
          - $ref: '#/components/schemas/CC1Options'
          - $ref: '#/components/schemas/CC2Options'
          - $ref: '#/components/schemas/CC4Options'
          additionalProperties: {}
        holdout:
          type: number
          minimum: 0.0
          maximum: 0.9
          description: The share of rows kept back for metrics and the gate. By default
            0.1, or 0 for `cc1`, `cc2` and tables too small to spare rows.
        window:
          type: integer
          minimum: 2
          maximum: 2147483647
          description: Use only this many of the newest rows.
        order_by:
          type: string
          description: A time column. It defines the newest rows, which are held out.
        key:
          type: string
          description: An entity column. Its rows stay on one side of the holdout.
        promote:
          type: string
          enum:
          - if_better
          - always
          - never
          description: When the new version becomes the champion. `if_better` is when
            the gate agrees. By default `"if_better"`.
        seed:
          type: integer
          minimum: 0
          maximum: 2147483647
          description: The same data, spec and seed give the same weights. By default
            `0`.
        time_limit:
          type: number
          minimum: 0.0
          maximum: 604800.0
          description: Seconds until the job fails. By default `600`.
        tags:
          type: object
          description: For the version.
          additionalProperties:
            type: string
      required:
      - dataset
      - target
      additionalProperties: false
    JobResult:
      type: object
      properties:
        version:
          type: integer
          example: 3
        promoted:
          type: boolean
          example: true
        reason:
          type: string
          description: The gate's.
          example: The model had no champion.
        metrics:
          anyOf:
          - $ref: '#/components/schemas/Metrics'
          - type: 'null'
          description: The version's. Null if release 0.1.0 ran the job.
          example: *id003
        warnings:
          type:
          - array
          - 'null'
          description: Likewise.
          items:
            type: string
            example: 12 rows have no target, and were left out.
      required:
      - metrics
      - promoted
      - reason
      - version
      - warnings
      additionalProperties: false
    TrainingJob:
      type: object
      properties:
        id:
          type: string
          example: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
        model:
          type:
          - string
          - 'null'
          description: Null for a pull.
          example: churn
        dataset:
          type:
          - string
          - 'null'
          description: Null unless it is a pull.
          example: churn
        kind:
          type: string
          description: '`train`, `retrain` or `pull`.'
          example: train
        state:
          type: string
          description: '`queued`, `running`, `succeeded`, `failed` or `cancelled`.'
          example: succeeded
        trigger:
          type: string
          description: '`request`, `schedule` or `erasure`.'
          example: request
        progress:
          type: number
          description: From 0 to 1.
          example: 1.0
        attempts:
          type: integer
          example: 1
        created_at:
          type: string
          format: date-time
          example: '2027-01-04T09:30:00Z'
        started_at:
          type:
          - string
          - 'null'
          format: date-time
          example: '2027-01-04T09:30:00Z'
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
          example: '2027-01-04T09:30:00Z'
        error:
          description: Of a job that failed.
          anyOf:
          - $ref: '#/components/schemas/JobError'
          - type: 'null'
        result:
          description: Of a job that succeeded.
          anyOf:
          - $ref: '#/components/schemas/JobResult'
          - type: 'null'
      required:
      - attempts
      - created_at
      - dataset
      - error
      - finished_at
      - id
      - kind
      - model
      - progress
      - result
      - started_at
      - state
      - trigger
      additionalProperties: false
    Retrain:
      type: object
      properties:
        mode:
          type: string
          enum:
          - auto
          - refresh
          - full
          description: '`refresh` keeps the hidden layers and solves the output layer
            again; `full` trains from the start; `auto` refreshes unless that would
            not do. By default `"auto"`.'
        window:
          type:
          - integer
          - 'null'
          minimum: 2
          maximum: 2147483647
          description: Use only this many of the newest rows; null for all. By default
            as before.
        promote:
          type: string
          enum:
          - if_better
          - always
          - never
          description: When the new version becomes the champion. `if_better` is when
            the gate agrees. By default `"if_better"`.
        let_in:
          type: boolean
          description: Learn from rows that look like noise, or were set aside. By
            default `false`.
      additionalProperties: false
    JobPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Job'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `?cursor=` for the next page.
          example: '17'
      required:
      - items
      - next
      additionalProperties: false
    Predictions:
      type: object
      properties:
        model:
          type: string
          example: churn
        version:
          type: integer
          example: 3
        predictions:
          type: array
          description: A label or a number; a list for several targets.
          example:
          - 'Yes'
          items: {}
        classes:
          type: array
          description: What each probability is for.
          example:
          - 'No'
          - 'Yes'
          items: {}
        probabilities:
          type: array
          description: Of each class, or of each yes/no target.
          example:
          - - 0.2
            - 0.8
          items:
            type: array
            items:
              type: number
        quantiles:
          type: array
          description: 'With `quantiles`: the value at each level.'
          example:
          - - 41.5
            - 78.2
          items: {}
        rows:
          type: array
          description: 'With `top`: each row''s position, from 0.'
          example:
          - 17
          items:
            type: integer
        matched:
          type: array
          description: 'Corner networks only: whether a unit fired.'
          example:
          - true
          items: {}
        reasons:
          type: array
          description: 'With `explain`: the columns that moved the prediction most,
            largest first.'
          example:
          - - feature: contract
              value: monthly
              effect: 1.2
          items: {}
        base:
          description: 'With `explain`: what the effects add to. A list has one for
            each target or, with more than two classes, for each row.'
          example: -1.1
        kept:
          type: object
          description: The `keep` columns.
          example:
            id:
            - 17
          additionalProperties: {}
        warnings:
          type: array
          items:
            type: string
            example: 'Unseen or rare categories were treated as missing: ''daily''
              in ''contract''.'
      required:
      - model
      - predictions
      - version
      - warnings
      additionalProperties: false
    Model:
      type: object
      properties:
        name:
          type: string
          example: churn
        aliases:
          type: object
          example:
            champion: 3
          additionalProperties: {}
        canaries:
          type: object
          description: By alias.
          example:
            champion:
              version: 4
              share: 0.1
          additionalProperties: {}
        description:
          type: string
          example: Who leaves within a month
        tags:
          type: object
          example:
            team: growth
          additionalProperties: {}
        bytes:
          type: integer
          description: Of all its versions, with what they share counted once.
          example: 481220
        last_data_at:
          type:
          - string
          - 'null'
          format: date-time
          description: When rows last came to the champion's dataset.
          example: '2027-01-04T09:30:00Z'
        keep_versions:
          type:
          - integer
          - 'null'
          example: 20
        created_at:
          type: string
          format: date-time
          example: '2027-01-04T09:30:00Z'
      required:
      - aliases
      - bytes
      - canaries
      - created_at
      - description
      - keep_versions
      - last_data_at
      - name
      - tags
      additionalProperties: false
    ModelPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Model'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `?cursor=` for the next page.
          example: '17'
      required:
      - items
      - next
      additionalProperties: false
    ModelChanges:
      type: object
      properties:
        description:
          type: string
          maxLength: 10000
          pattern: ^[^\x00]*$
          description: Your own words.
        tags:
          type: object
          description: Replaces all tags.
          additionalProperties:
            type: string
        keep_versions:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 2147483647
          description: Keep only this many of the newest versions, beside aliased
            ones and the one to roll back to; null, the default, keeps all.
      additionalProperties: false
    Canary:
      type: object
      properties:
        version:
          type: integer
          minimum: 1
          maximum: 2147483647
          description: The version on trial.
        share:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: The part of the alias's requests that it answers.
      required:
      - share
      - version
      additionalProperties: false
    AliasTarget:
      type: object
      properties:
        version:
          type: integer
          minimum: 1
          maximum: 2147483647
          description: The version's number.
        canary:
          anyOf:
          - $ref: '#/components/schemas/Canary'
          - type: 'null'
        reason:
          type: string
          maxLength: 10000
          pattern: ^[^\x00]*$
          description: For the history.
      required:
      - version
      additionalProperties: false
    Assignment:
      type: object
      properties:
        alias:
          type: string
          example: champion
        version:
          type:
          - integer
          - 'null'
          example: 3
        previous:
          type:
          - integer
          - 'null'
          description: The version that held the alias before.
          example: 7
        actor:
          type: string
          description: A key's name, `local`, or the gate and what triggered its job.
          example: deploy
        reason:
          type: string
          example: Returned to the champion before.
        model:
          type: string
          example: churn
        canary:
          type:
          - object
          - 'null'
          example:
            version: 4
            share: 0.1
          additionalProperties: {}
      required:
      - actor
      - alias
      - canary
      - model
      - previous
      - reason
      - version
      additionalProperties: false
    Rollback:
      type: object
      properties:
        version:
          type: integer
          minimum: 1
          maximum: 2147483647
          description: The version that you mean to restore. Any other is a 409.
      additionalProperties: false
    Move:
      type: object
      properties:
        alias:
          type: string
          example: champion
        version:
          type:
          - integer
          - 'null'
          example: 3
        previous:
          type:
          - integer
          - 'null'
          description: The version that held the alias before.
          example: 7
        actor:
          type: string
          description: A key's name, `local`, or the gate and what triggered its job.
          example: deploy
        reason:
          type: string
          example: Returned to the champion before.
        model:
          type: string
          example: churn
      required:
      - actor
      - alias
      - model
      - previous
      - reason
      - version
      additionalProperties: false
    HistoryEntry:
      type: object
      properties:
        alias:
          type: string
          example: champion
        version:
          type:
          - integer
          - 'null'
          example: 3
        previous:
          type:
          - integer
          - 'null'
          description: The version that held the alias before.
          example: 7
        actor:
          type: string
          description: A key's name, `local`, or the gate and what triggered its job.
          example: deploy
        reason:
          type: string
          example: Returned to the champion before.
        at:
          type: string
          format: date-time
          example: '2027-01-04T09:30:00Z'
        action:
          type: string
          description: '`promoted`, `rejected`, `moved`, `removed`, `rolled_back`,
            `canary` or `erased`.'
          example: rolled_back
      required:
      - action
      - actor
      - alias
      - at
      - previous
      - reason
      - version
      additionalProperties: false
    HistoryEntryPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/HistoryEntry'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `?cursor=` for the next page.
          example: '17'
      required:
      - items
      - next
      additionalProperties: false
    Source:
      type: object
      properties:
        name:
          type: string
          example: churn
        revision:
          type: integer
          example: 2
      required:
      - name
      - revision
      additionalProperties: false
    Version:
      type: object
      properties:
        model:
          type: string
          example: churn
        version:
          type: integer
          example: 3
        aliases:
          type: array
          items:
            type: string
            example: champion
        parent:
          type:
          - integer
          - 'null'
          description: The champion that it was retrained from.
          example: 2
        dataset:
          $ref: '#/components/schemas/Source'
        holds_erased_rows:
          type: boolean
          description: Whether it may have learnt rows that were erased since.
          example: false
        gate:
          anyOf:
          - $ref: '#/components/schemas/Verdict'
          description: Whether it became the champion, and why.
          example:
            promoted: true
            reason: It beats the champion.
            passed: true
        job:
          type: string
          example: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
        bytes:
          type: integer
          description: As stored. A refresh stores only what is new in it.
          example: 160406
        sha256:
          type: string
          description: Of the safetensors file.
          example: 9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c
        description:
          type: string
          example: ''
        tags:
          type: object
          example:
            ticket: '42'
          additionalProperties: {}
        created_at:
          type: string
          format: date-time
          example: '2027-01-04T09:30:00Z'
        algorithm:
          type: string
          example: auto
        task:
          allOf:
          - $ref: '#/components/schemas/Task'
          example: classification
        mode:
          enum:
          - full
          - refresh
          example: refresh
        mode_reason:
          type: string
          example: The hidden layers still fit.
        spec:
          allOf:
          - $ref: '#/components/schemas/Spec'
          example:
            dataset: churn
            target: Churn
            holdout: 0.1
        requested_spec:
          description: What a retraining repeats.
          allOf:
          - $ref: '#/components/schemas/SpecRequest'
          type: object
          example:
            dataset: churn
            target: Churn
        targets:
          type: array
          items:
            type: string
          example:
          - Churn
        features:
          type: array
          items:
            type: string
          example:
          - tenure
          - region
        optional:
          description: Features that a request may leave out.
          type: array
          items:
            type: string
          example:
          - region
        types:
          description: How each feature was learnt from. Null if release 0.1.0 trained
            it.
          anyOf:
          - type: object
            additionalProperties:
              $ref: '#/components/schemas/Kind'
          - type: 'null'
          example:
            tenure: number
            region: category
        ignored:
          type: array
          items:
            $ref: '#/components/schemas/IgnoredColumn'
          example:
          - name: id
            code: row_number
            reason: 'identifier: it numbers the rows'
        classes:
          anyOf:
          - type: array
            items:
              anyOf:
              - type: string
              - type: integer
              - type: number
              - type: boolean
          - type: 'null'
          example:
          - 'No'
          - 'Yes'
        positive:
          description: Of two classes, the one in `metrics`.
          anyOf:
          - type: string
          - type: integer
          - type: number
          - type: boolean
          - type: 'null'
          example: 'Yes'
        threshold:
          description: 'With `costs`: the probability from which the second class
            is chosen.'
          anyOf:
          - type: number
          - type: 'null'
          example: 0.048
        metrics:
          allOf:
          - $ref: '#/components/schemas/Metrics'
          example: *id003
        training:
          allOf:
          - $ref: '#/components/schemas/Training'
          example:
            seconds: 0.04
            rows: 6339
            unlabelled_rows: 12
            truth_table: false
            epochs: 0
            steps: 1
            hidden_units: 55
            stopped_by: monitor
            history: []
        warnings:
          type: array
          items:
            type: string
          example:
          - 12 rows have no target, and were left out.
        libraries:
          type: object
          additionalProperties:
            type: string
          example:
            numpy: 2.4.6
        set_aside:
          description: Rows that it has not learnt.
          type: array
          items:
            $ref: '#/components/schemas/SetAside'
          example: []
      required:
      - algorithm
      - aliases
      - bytes
      - classes
      - created_at
      - dataset
      - description
      - features
      - gate
      - holds_erased_rows
      - ignored
      - job
      - libraries
      - metrics
      - mode
      - mode_reason
      - model
      - optional
      - parent
      - positive
      - requested_spec
      - set_aside
      - sha256
      - spec
      - tags
      - targets
      - task
      - threshold
      - training
      - types
      - version
      - warnings
      additionalProperties: false
    VersionPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Version'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `?cursor=` for the next page.
          example: '17'
      required:
      - items
      - next
      additionalProperties: false
    Labels:
      type: object
      properties:
        description:
          type: string
          maxLength: 10000
          pattern: ^[^\x00]*$
          description: Your own words.
        tags:
          type: object
          description: Replaces all tags.
          additionalProperties:
            type: string
      additionalProperties: false
    Weights:
      type: object
      properties:
        tensors:
          type: object
          example:
            hidden:
            - - -1
              - 1
              - 0
            - - 1
              - -1
              - 0
            output:
            - - 1
            - - 1
          additionalProperties: {}
      required:
      - tensors
      additionalProperties: true
    Evaluation:
      type: object
      properties:
        model:
          type: string
          example: churn
        version:
          type: integer
          example: 3
        metrics:
          anyOf:
          - $ref: '#/components/schemas/Metrics'
          description: On the rows that have a target.
          example: *id003
        warnings:
          type: array
          items:
            type: string
            example: Column 'contract' has categories that the version never saw.
      required:
      - metrics
      - model
      - version
      - warnings
      additionalProperties: false
    DriftReport:
      type: object
      properties:
        model:
          type: string
          example: churn
        version:
          type: integer
          example: 3
        'on':
          type: string
          description: Or `captured`.
          example: dataset
        revision:
          type:
          - integer
          - 'null'
          description: Of the dataset, if that is what was judged.
          example: 9
        rows:
          type: integer
          example: 1200
        drifted:
          type: boolean
          example: true
        reason:
          type: string
          example: On 1,200 new rows, the values of 'tenure' have shifted.
        degraded:
          type: boolean
          example: false
        gradual:
          type: boolean
          example: false
        metrics:
          anyOf:
          - $ref: '#/components/schemas/Metrics'
          - type: 'null'
          example: *id003
        features:
          type: array
          items:
            $ref: '#/components/schemas/FeatureShift'
          example:
          - name: tenure
            shift: 0.31
            p_value: 0.001
            drifted: true
            missing:
              before: 0.01
              now: 0.2
      required:
      - degraded
      - drifted
      - features
      - gradual
      - metrics
      - model
      - 'on'
      - reason
      - revision
      - rows
      - version
      additionalProperties: false
    Importance:
      type: object
      properties:
        model:
          type: string
          example: churn
        version:
          type: integer
          example: 3
        features:
          type: array
          items:
            anyOf:
            - $ref: '#/components/schemas/FeatureImportance'
            description: ''
            example:
              name: contract
              importance: 0.42
      required:
      - features
      - model
      - version
      additionalProperties: false
    CaptureSettings:
      type: object
      properties:
        id:
          type: string
          pattern: '[^\x00]{1,1000}\Z'
          description: The column of requests by which outcomes will name them.
        keep:
          type: string
          description: 'How long rows stay: `30m`, `6h` or `90d`. By default `"90d"`.'
        sample:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: The share of ids to capture. By default `1.0`.
        learn:
          type: boolean
          description: Whether rows join the champion's dataset with their outcome.
            By default `true`.
      required:
      - id
      additionalProperties: false
    Capture:
      type: object
      properties:
        model:
          type: string
          example: churn
        id:
          type: string
          example: customer
        keep:
          type: string
          example: 90d
        sample:
          type: number
          example: 1.0
        learn:
          type: boolean
          example: true
        rows:
          type: integer
          description: Captured predictions.
          example: 120400
        waiting_outcomes:
          type: integer
          description: Those whose id has had no prediction.
          example: 12
        bytes:
          type: integer
          example: 4810220
      required:
      - bytes
      - id
      - keep
      - learn
      - model
      - rows
      - sample
      - waiting_outcomes
      additionalProperties: false
    CapturedRow:
      type: object
      properties:
        id:
          type: string
          example: 7590-VHVEG
        at:
          type: string
          format: date-time
          example: '2027-01-04T09:30:00Z'
        version:
          type: integer
          example: 3
        row:
          type: object
          example:
            tenure: 3
            contract: monthly
          additionalProperties: {}
        prediction:
          example: 'Yes'
          description: As it was served.
        probabilities:
          type:
          - array
          - 'null'
          items:
            type: number
            example: 0.2
        outcome:
          example: 'No'
          description: Null until it is known.
      required:
      - at
      - id
      - outcome
      - prediction
      - probabilities
      - row
      - version
      additionalProperties: false
    CapturedRows:
      type: object
      properties:
        rows:
          type: array
          items:
            $ref: '#/components/schemas/CapturedRow'
      required:
      - rows
      additionalProperties: false
    Joined:
      type: object
      properties:
        model:
          type: string
          example: churn
        matched:
          type: integer
          description: Rows whose id has a captured prediction.
          example: 980
        unmatched:
          type: integer
          description: The others, which wait for one.
          example: 20
        learnt:
          type: integer
          description: Rows that this added to the dataset, or corrected in it.
          example: 975
        warnings:
          type: array
          items:
            type: string
            example: 3 rows have no target, and were left out.
      required:
      - learnt
      - matched
      - model
      - unmatched
      - warnings
      additionalProperties: false
    Performance:
      type: object
      properties:
        period:
          type:
          - string
          - 'null'
          description: The day, or the week's Monday, in UTC.
          example: '2027-01-04'
        version:
          type: integer
          example: 3
        predictions:
          type: integer
          example: 1200
        outcomes:
          type: integer
          description: Predictions that have one.
          example: 704
        metrics:
          anyOf:
          - $ref: '#/components/schemas/Metrics'
          - type: 'null'
          description: Of those, as they were served.
          example: *id003
      required:
      - metrics
      - outcomes
      - period
      - predictions
      - version
      additionalProperties: false
    PerformancePage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Performance'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `?cursor=` for the next page.
          example: '17'
      required:
      - items
      - next
      additionalProperties: false
    Comparison:
      type: object
      properties:
        model:
          type: string
          example: churn
        versions:
          type: array
          items:
            type: integer
            example: 3
        metric:
          type: string
          description: Or `cost`, `error_rate`, `rmse` or `scaled_rmse`. Lower is
            better.
          example: log_loss
        rows:
          type: integer
          example: 2400
        scores:
          type: object
          description: By version.
          example:
            '3': 0.431
            '4': 0.412
          additionalProperties: {}
        difference:
          type: number
          description: The second version's score less the first's.
          example: -0.019
        low:
          type: number
          description: With `high`, it bounds the difference at 95%.
          example: -0.027
        high:
          type: number
          example: -0.011
        better:
          type:
          - integer
          - 'null'
          description: Null unless the difference is clear.
          example: 4
        warnings:
          type: array
          items:
            type: string
            example: Repeated column names got _2, _3 and so on.
      required:
      - better
      - difference
      - high
      - low
      - metric
      - model
      - rows
      - scores
      - versions
      - warnings
      additionalProperties: false
    Plan:
      type: object
      properties:
        every:
          type:
          - string
          - 'null'
          maxLength: 200
          description: 'An interval: `30s`, `15m`, `6h` or `1d`.'
        cron:
          type:
          - string
          - 'null'
          maxLength: 200
          description: 'Instead of `every`: minute, hour, day, month and weekday,
            or a name such as `@daily`. Of six fields, the first is the second.'
        timezone:
          type: string
          maxLength: 200
          description: The IANA time zone of `cron`. By default `"UTC"`.
        mode:
          type: string
          enum:
          - auto
          - refresh
          - full
          description: '`refresh` keeps the hidden layers and solves the output layer
            again; `full` trains from the start; `auto` refreshes unless that would
            not do. By default `"auto"`.'
        window:
          type:
          - integer
          - 'null'
          minimum: 2
          maximum: 2147483647
          description: Use only this many of the newest rows; null for all. By default
            as before.
        promote:
          type: string
          enum:
          - if_better
          - always
          - never
          description: When the new version becomes the champion. `if_better` is when
            the gate agrees. By default `"if_better"`.
        let_in:
          type: boolean
          description: Learn from rows that look like noise, or were set aside. By
            default `false`.
        min_new_rows:
          type: integer
          minimum: 1
          maximum: 2147483647
          description: Skip a tick with fewer new labelled rows. By default `1`.
        paused:
          type: boolean
          description: By default `false`.
      additionalProperties: false
    Run:
      type: object
      properties:
        at:
          type: string
          format: date-time
          example: '2027-01-04T09:30:00Z'
        outcome:
          type: string
          description: '`skipped`, or the state of the job.'
          example: succeeded
        job:
          type:
          - string
          - 'null'
          example: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
        reason:
          type:
          - string
          - 'null'
          description: Of a skip.
          example: No labelled rows have arrived since the last run.
      required:
      - at
      - job
      - outcome
      - reason
      additionalProperties: false
    Schedule:
      type: object
      properties:
        mode:
          type: string
          enum:
          - auto
          - refresh
          - full
          description: '`refresh` keeps the hidden layers and solves the output layer
            again; `full` trains from the start; `auto` refreshes unless that would
            not do. By default `"auto"`.'
        window:
          type:
          - integer
          - 'null'
          minimum: 2
          maximum: 2147483647
          description: Use only this many of the newest rows; null for all. By default
            as before.
        promote:
          type: string
          enum:
          - if_better
          - always
          - never
          description: When the new version becomes the champion. `if_better` is when
            the gate agrees. By default `"if_better"`.
        let_in:
          type: boolean
          description: Learn from rows that look like noise, or were set aside. By
            default `false`.
        model:
          type: string
          example: churn
        every:
          type:
          - string
          - 'null'
          example: 15m
        cron:
          type:
          - string
          - 'null'
          example: 30 2 * * *
        timezone:
          type: string
          example: UTC
        min_new_rows:
          type: integer
          example: 1
        paused:
          type: boolean
          example: false
        next_run_at:
          type:
          - string
          - 'null'
          format: date-time
          description: Null while paused.
          example: '2027-01-04T09:30:00Z'
        last_run:
          description: The last tick.
          anyOf:
          - $ref: '#/components/schemas/Run'
          - type: 'null'
        last_job:
          type:
          - string
          - 'null'
          description: Of the last tick that made one.
          example: 5f0c6a1d0b7e4c39a2d8e4b6c1f37a90
      required:
      - cron
      - every
      - last_job
      - last_run
      - min_new_rows
      - model
      - next_run_at
      - paused
      - timezone
      additionalProperties: false
    Subscription:
      type: object
      properties:
        url:
          type: string
          maxLength: 2000
          description: Its host must be listed in SPANFIT_WEBHOOK_HOSTS.
        events:
          type: array
          minItems: 1
          items:
            type: string
            enum:
            - job.failed
            - version.created
            - version.rejected
            - alias.moved
            - drift.detected
            - model.degraded
          description: By default `["job.failed","version.created","version.rejected","alias.moved","drift.detected","model.degraded"]`.
        model:
          type:
          - string
          - 'null'
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$
          description: Only this model's events. By default all.
      required:
      - url
      additionalProperties: false
    NewWebhook:
      type: object
      properties:
        id:
          type: integer
          example: 1
        url:
          type: string
          example: https://hooks.example.com/spanfit
        events:
          type: array
          items:
            type: string
            example: job.failed
        model:
          type:
          - string
          - 'null'
          example: churn
        prefix:
          type: string
          description: Of the key that made it. It hears only of names that begin
            so.
          example: ''
        created_at:
          type: string
          format: date-time
          example: '2027-01-04T09:30:00Z'
        paused_until:
          type:
          - string
          - 'null'
          format: date-time
          description: The end of the last pause that the receiver caused.
          example: '2027-01-04T09:30:00Z'
        disabled_at:
          type:
          - string
          - 'null'
          format: date-time
          description: When the receiver answered 410. It gets no more.
          example: '2027-01-04T09:30:00Z'
        secret:
          type: string
          description: Verifies the signatures. It is shown only now.
          example: whsec_...
      required:
      - created_at
      - disabled_at
      - events
      - id
      - model
      - paused_until
      - prefix
      - secret
      - url
      additionalProperties: false
    Webhook:
      type: object
      properties:
        id:
          type: integer
          example: 1
        url:
          type: string
          example: https://hooks.example.com/spanfit
        events:
          type: array
          items:
            type: string
            example: job.failed
        model:
          type:
          - string
          - 'null'
          example: churn
        prefix:
          type: string
          description: Of the key that made it. It hears only of names that begin
            so.
          example: ''
        created_at:
          type: string
          format: date-time
          example: '2027-01-04T09:30:00Z'
        paused_until:
          type:
          - string
          - 'null'
          format: date-time
          description: The end of the last pause that the receiver caused.
          example: '2027-01-04T09:30:00Z'
        disabled_at:
          type:
          - string
          - 'null'
          format: date-time
          description: When the receiver answered 410. It gets no more.
          example: '2027-01-04T09:30:00Z'
      required:
      - created_at
      - disabled_at
      - events
      - id
      - model
      - paused_until
      - prefix
      - url
      additionalProperties: false
    WebhookPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Webhook'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `?cursor=` for the next page.
          example: '17'
      required:
      - items
      - next
      additionalProperties: false
    Delivery:
      type: object
      properties:
        id:
          type: string
          description: Sent as `webhook-id`, the same on every try.
          example: msg_0b7e4c39
        event:
          type: string
          example: job.failed
        state:
          type: string
          description: '`pending`, `delivered` or `failed`.'
          example: delivered
        attempts:
          type: integer
          example: 1
        last_status:
          type:
          - integer
          - 'null'
          example: 200
        last_error:
          type:
          - string
          - 'null'
          example: The receiver answered 500.
        next_attempt_at:
          type:
          - string
          - 'null'
          format: date-time
          example: '2027-01-04T09:30:00Z'
        payload:
          type: object
          example:
            type: job.failed
            data:
              model: churn
          additionalProperties: {}
        created_at:
          type: string
          format: date-time
          example: '2027-01-04T09:30:00Z'
      required:
      - attempts
      - created_at
      - event
      - id
      - last_error
      - last_status
      - next_attempt_at
      - payload
      - state
      additionalProperties: false
    DeliveryPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Delivery'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `?cursor=` for the next page.
          example: '17'
      required:
      - items
      - next
      additionalProperties: false
    Invocation:
      type: object
      properties:
        predictions:
          type: array
          description: One for each row.
          example:
          - 'Yes'
          items: {}
      required:
      - predictions
      additionalProperties: false
    Health:
      type: object
      properties:
        status:
          type: string
          example: ok
      required:
      - status
      additionalProperties: false
    Server:
      type: object
      properties:
        name:
          type: string
          example: spanfit
        version:
          type: string
          example: 1.0.0
        extensions:
          type: array
          items:
            type: string
            example: binary_tensor_data
      required:
      - extensions
      - name
      - version
      additionalProperties: false
    InferenceError:
      type: object
      properties:
        error:
          type: string
          example: There is no model named 'chrun'. Did you mean 'churn'?
      required:
      - error
      additionalProperties: false
    Live:
      type: object
      properties:
        live:
          type: boolean
          example: true
      required:
      - live
      additionalProperties: false
    Ready:
      type: object
      properties:
        ready:
          type: boolean
          example: true
      required:
      - ready
      additionalProperties: false
    ModelReady:
      type: object
      properties:
        ready:
          type: boolean
          example: true
        name:
          type: string
          example: churn
      required:
      - name
      - ready
      additionalProperties: false
    TensorType:
      type: object
      properties:
        name:
          type: string
          example: tenure
        datatype:
          type: string
          example: FP64
        shape:
          type: array
          items:
            type: integer
            example: -1
      required:
      - datatype
      - name
      - shape
      additionalProperties: false
    ModelMetadata:
      type: object
      properties:
        name:
          type: string
          example: churn
        versions:
          type: array
          description: The one that is described.
          items:
            type: string
            example: '3'
        platform:
          type: string
          example: spanfit
        inputs:
          type: array
          items:
            $ref: '#/components/schemas/TensorType'
        outputs:
          type: array
          items:
            $ref: '#/components/schemas/TensorType'
        parameters:
          type: object
          description: The columns of predict_proba, as JSON.
          example:
            classes: '["No","Yes"]'
          additionalProperties: {}
      required:
      - inputs
      - name
      - outputs
      - parameters
      - platform
      - versions
      additionalProperties: false
    Tensor:
      type: object
      properties:
        name:
          type: string
          example: predict
        datatype:
          type: string
          example: BYTES
        shape:
          type: array
          items:
            type: integer
            example: 1
        data:
          type: array
          description: Flat or nested. A binary tensor has none.
          example:
          - 'Yes'
          items: {}
        parameters:
          type: object
          example: {}
          additionalProperties: {}
      required:
      - datatype
      - name
      - shape
      additionalProperties: false
    InferenceRequest:
      type: object
      properties:
        id:
          type: string
        inputs:
          type: array
          items:
            $ref: '#/components/schemas/Tensor'
        outputs:
          type: array
          items:
            type: object
            additionalProperties: {}
        parameters:
          type: object
          additionalProperties: {}
      required:
      - inputs
      additionalProperties: false
    Inference:
      type: object
      properties:
        model_name:
          type: string
          example: churn
        model_version:
          type: string
          example: '3'
        id:
          description: The request's.
          example: '42'
        parameters:
          type: object
          description: '`warnings`, if any.'
          example: {}
          additionalProperties: {}
        outputs:
          type: array
          items:
            $ref: '#/components/schemas/Tensor'
      required:
      - model_name
      - model_version
      - outputs
      additionalProperties: false
  responses:
    Problem400:
      description: The body cannot be parsed.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem401:
      description: The key is missing, unknown or revoked.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem403:
      description: The key's scope or prefix is too narrow; or, with no keys, the
        request is not local.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem404:
      description: Something that the request names does not exist.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem409:
      description: The present state forbids it.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem413:
      description: The request is past a limit.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem422:
      description: A name, parameter, field or cell is wrong.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem429:
      description: Too many jobs are waiting. See Retry-After.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem503:
      description: The database is unavailable, or the node has no memory to spare.
        See Retry-After.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
  securitySchemes:
    key:
      type: http
      scheme: bearer
